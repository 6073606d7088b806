"""The formats, in the order in which they are tried. A new one is a file here and a line below."""

from wellspoken.data.formats import (
    alpaca,
    convokit,
    dailydialog,
    messages,
    pairs,
    parlai,
    personachat,
    personachat_hf,
    transcript,
    turns,
)
from wellspoken.data.reading import RecordFormat, TextFormat

FORMATS: tuple[RecordFormat | TextFormat, ...] = (
    personachat_hf.PERSONACHAT_HF,
    messages.MESSAGES,
    convokit.CONVOKIT,
    alpaca.ALPACA,
    pairs.PAIRS,
    turns.TURNS,
    dailydialog.DAILYDIALOG,
    personachat.PERSONACHAT,
    parlai.PARLAI,
    transcript.TRANSCRIPT,
)
