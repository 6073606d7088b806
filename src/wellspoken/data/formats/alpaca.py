"""Alpaca: an instruction, perhaps an input, and the output. Dolly's names are taken too."""

from collections.abc import Iterator, Mapping
from typing import Any

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.formats.columns import require, start_time
from wellspoken.data.formats.pairs import history_of
from wellspoken.data.formats.verdicts import approved, refuse_unheeded
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    return "instruction" in fields and ("output" in fields or "response" in fields)


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    for record in approved(records, reading):
        refuse_unheeded(record, ("chosen",), reading)
        output = "response" if "response" in record.fields else "output"
        require(record, ("instruction", output), reading)
        parts = (reading.text(record, name).strip() for name in ("instruction", "input", "context"))
        system = reading.text(record, "system")
        yield Conversation(
            (
                *([Message("system", system)] if system else []),
                *history_of(record, reading),
                Message("user", "\n\n".join(filter(None, parts))),
                Message("assistant", reading.text(record, output)),
            ),
            started=start_time(record),
        )


ALPACA = RecordFormat("alpaca", _matches, _read)
