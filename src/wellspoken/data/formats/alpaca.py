"""Alpaca: an instruction, perhaps an input, and the output. Dolly's names are taken too."""

from collections.abc import Iterator, Mapping
from typing import Any

from wellspoken.data.columns import require
from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.json_files import embedded_json
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    return "instruction" in fields and ("output" in fields or "response" in fields)


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    for record in records:
        output = "response" if "response" in record.fields else "output"
        require(record, ("instruction", output), reading)
        parts = (reading.text(record, name).strip() for name in ("instruction", "input", "context"))
        system = reading.text(record, "system")
        yield Conversation(
            (
                *([Message("system", system)] if system else []),
                *_history(record, reading),
                Message("user", "\n\n".join(filter(None, parts))),
                Message("assistant", reading.text(record, output)),
            )
        )


def _history(record: Record, reading: Reading) -> Iterator[Message]:
    history = record.fields.get("history") or []
    if isinstance(history, str):
        history = embedded_json(history, f"{reading.source}, {record.place}")
    for exchange in history if isinstance(history, list) else [history]:
        match exchange:
            case [str(prompt), str(reply)]:
                yield from (Message("user", prompt), Message("assistant", reply))
            case _:
                raise reading.error(
                    record.place, 'write "history" as [["prompt", "reply"], ...], or remove it.'
                )


ALPACA = RecordFormat("alpaca", _matches, _read)
