"""Research corpora with layouts of their own: DailyDialog and EmpatheticDialogues."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.files.text import Line
from wellspoken.data.formats import columns
from wellspoken.data.formats.rows import Rows
from wellspoken.data.reading import ExportFormat, Reading, Record, RecordFormat, TextFormat, peek
from wellspoken.data.speakers import alternating

_END_OF_TURN = re.compile("__eou__", re.IGNORECASE)

_EMPATHETIC = ("conv_id", "utterance_idx", "context", "prompt", "speaker_idx", "utterance")


def _is_dailydialog(head: Sequence[str]) -> bool:
    return any(_END_OF_TURN.search(text) for text in head)


def _read_dailydialog(lines: Iterator[Line], reading: Reading) -> Iterator[Conversation]:
    """A conversation a line, with `__eou__` after each turn."""
    for line in filter(Line.is_filled, lines):
        texts = [text.strip() for text in _END_OF_TURN.split(line.text)]
        if len(texts) == 1:
            raise reading.error(
                line.place,
                "no __eou__ ends a turn here. DailyDialog text has one whole conversation on "
                "each line: join this line to its conversation, or remove it.",
            )
        yield alternating(texts if texts[-1] else texts[:-1])


def _read_empathetic(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    """One person tells of a situation, and the listener's replies train."""
    (first,), records = peek(records)
    found = columns.Columns(first, reading)
    rows = Rows[Message](found, [found.take("conv_id", "conversation")], reading)
    for record in records:
        columns.require(record, _EMPATHETIC, reading)
        is_teller = reading.text(record, "utterance_idx").strip().removesuffix(".0")[-1:] in "13579"
        text = reading.text(record, "utterance").replace("_comma_", ",")
        rows.add(rows.key(record), record, Message("user" if is_teller else "assistant", text))
    return (replace(known, turns=tuple(turns)) for _, turns, known in rows)


def _is_as_published(opening: str) -> bool:
    """There, quotation marks are text, and rows may have more cells than the header."""
    header, *rows = opening.splitlines()[:-1] or [""]
    is_plain = all(row.startswith("hit:") and ',"' not in row[: row.find(",") + 3] for row in rows)
    has_header = header.startswith(",".join(_EMPATHETIC))
    return has_header and is_plain and "_comma_" in opening and '""' not in opening


def _read_published(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    lines = [line for line in reading.lines(files[0]) if line.text.strip(", ")]
    if len(lines) < 2 or not lines[0].text.startswith(_EMPATHETIC[0]):
        raise reading.error(None, "these are not EmpatheticDialogues' rows. Leave out --format.")
    rows = (
        (line.place, zip(_EMPATHETIC, line.text.split(","), strict=False)) for line in lines[1:]
    )
    return _read_empathetic((Record(place, dict(cells)) for place, cells in rows), reading)


DAILYDIALOG = TextFormat("dailydialog", _is_dailydialog, _read_dailydialog)
EMPATHETIC = RecordFormat(
    "empathetic", lambda fields, _: fields.keys() >= {*_EMPATHETIC}, _read_empathetic
)
EMPATHETIC_AS_PUBLISHED = ExportFormat("empathetic-raw", _is_as_published, _read_published)
