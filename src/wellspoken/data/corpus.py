from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from wellspoken.data.conversation import Conversation
from wellspoken.data.files import text_lines
from wellspoken.data.formats import FORMATS, messages
from wellspoken.data.json_files import json_lines
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, TextFormat
from wellspoken.data.tidy import tidy
from wellspoken.terminal import note

Source = str | Path | Iterable[dict[str, Any]] | Iterable[Conversation]


@dataclass(frozen=True)
class Corpus:
    conversations: list[Conversation]
    format: str
    notes: dict[str, int]

    def announce(self) -> None:
        note(f"Read {len(self.conversations):,} conversations ({self.format}).")


def read_corpus(source: Source, options: ReadOptions | None = None, split: str = "train") -> Corpus:
    is_path = isinstance(source, str | Path)
    reading = Reading(str(source) if is_path else "The given data", options or ReadOptions())
    name = "messages"
    found: Iterable[Conversation]
    if not isinstance(source, str | Path):
        items = (item.as_record() if isinstance(item, Conversation) else item for item in source)
        records = (Record(f"item {number}", item) for number, item in enumerate(items, 1))
        found = messages.MESSAGES.read(records, reading)
    else:
        head = [line.text for line in islice(text_lines(Path(source)), 20)]
        for format in FORMATS:
            if isinstance(format, TextFormat) and format.matches(head):
                name, found = format.name, format.read(text_lines(Path(source)), reading)
                break
        else:
            records = (Record(f"line {number}", value) for number, value in json_lines(source))
            found = messages.MESSAGES.read(records, reading)
    conversations = tidy(found, reading)
    if not conversations:
        raise reading.error(None, "holds no reply. Add a conversation with an assistant's turn.")
    return Corpus(conversations, name, dict(reading.notes))


def has_split(source: Source, split: str, options: ReadOptions | None = None) -> bool:
    return False
