"""Users' files in, conversations out."""

from wellspoken.data.conversation import Conversation, Exchange, Message, Pair, Prompt, pairs_of
from wellspoken.data.corpus import Corpus, Source, has_split, read_corpus, read_script
from wellspoken.data.files.json import json_lines, write_json_lines
from wellspoken.data.options import ReadOptions
from wellspoken.data.splits import hold_out

__all__ = [
    "Conversation",
    "Corpus",
    "Exchange",
    "Message",
    "Pair",
    "Prompt",
    "ReadOptions",
    "Source",
    "has_split",
    "hold_out",
    "json_lines",
    "pairs_of",
    "read_corpus",
    "read_script",
    "write_json_lines",
]
