"""The formats, in the order in which they are tried. A new one is a file here and a line below."""

from wellspoken.data.formats import dailydialog, messages, personachat
from wellspoken.data.reading import RecordFormat, TextFormat

FORMATS: tuple[RecordFormat | TextFormat, ...] = (
    messages.MESSAGES,
    dailydialog.DAILYDIALOG,
    personachat.PERSONACHAT,
)
