"""Gemini's tuning data: `contents`, each with a role and `parts`."""

from collections.abc import Iterator, Mapping
from typing import Any

from wellspoken.data.conversation import Conversation
from wellspoken.data.formats.messages import MESSAGES
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, named_fields


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    return isinstance(fields.get("contents"), list)


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    yield from MESSAGES.read(map(_as_messages, records), reading)


def _as_messages(record: Record) -> Record:
    fields = record.fields
    groups = (named_fields(each) for each in fields.get("tools") or () if isinstance(each, Mapping))
    tools = [tool for group in groups for tool in group.get("function_declarations") or ()]
    usual = {"messages": fields.get("contents"), "system": fields.get("system_instruction")}
    return Record(record.place, fields | usual | {"tools": tools})


GEMINI = RecordFormat("gemini", _matches, _read)
