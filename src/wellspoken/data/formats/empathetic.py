"""EmpatheticDialogues. One person tells of a situation, and the listener's replies train."""

from collections.abc import Iterator
from pathlib import Path

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.files.text import text_lines
from wellspoken.data.formats import columns
from wellspoken.data.reading import ExportFormat, Reading, Record, RecordFormat

_COLUMNS = ("conv_id", "utterance_idx", "context", "prompt", "speaker_idx", "utterance")


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    chats: dict[tuple[str, ...], list[tuple[float, Message]]] = {}
    for record in records:
        columns.require(record, _COLUMNS, reading)
        place = columns.position(record, "utterance_idx", reading)
        text = reading.text(record, "utterance").replace("_comma_", ",")
        turn = Message("user" if place % 2 else "assistant", text)
        key = columns.conversation_key(record, ["conv_id"], reading)
        chats.setdefault(key, []).append((place, turn))
    return (Conversation(tuple(columns.in_order(chat, reading))) for chat in chats.values())


def _is_as_published(opening: str) -> bool:
    """There, quotation marks are text, and rows may have more cells than the header."""
    header, *rows = opening.splitlines()[:-1] or [""]
    is_plain = all(row.startswith("hit:") and ',"' not in row[: row.find(",") + 3] for row in rows)
    return (
        header.startswith(",".join(_COLUMNS))
        and "_comma_" in opening
        and is_plain
        and '""' not in opening
    )


def _read_published(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    lines = (line for line in text_lines(files[0], reading.options.encoding) if line.number > 1)
    rows = ((line.place, line.text.split(",")) for line in lines if line.text.strip(", "))
    return _read((Record(at, dict(zip(_COLUMNS, row, strict=False))) for at, row in rows), reading)


EMPATHETIC = RecordFormat("empathetic", lambda fields, _: fields.keys() >= {*_COLUMNS}, _read)
EMPATHETIC_AS_PUBLISHED = ExportFormat("empathetic-raw", _is_as_published, _read_published)
