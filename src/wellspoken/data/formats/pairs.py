"""A prompt and its reply in each row or object."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from wellspoken.data import columns
from wellspoken.data.conversation import Conversation, Role, Turn
from wellspoken.data.formats.messages import turns_of
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, peek
from wellspoken.data.speakers import role_called


def _matches(fields: Mapping[str, Any], options: ReadOptions) -> bool:
    if columns.SPEAKER.named(options) in fields or columns.TEXT.named(options) in fields:
        return False
    if columns.any_named(fields, options):
        return True
    prompt, reply, speaker, text = (
        column.find(fields, options)
        for column in (columns.PROMPT, columns.REPLY, columns.SPEAKER, columns.TEXT)
    )
    # Beside a speaker and a text, a column such as `agent` holds the agent's name.
    holds_a_name = text and speaker not in (None, "user", "name") and role_called(reply or "")
    return bool(prompt and reply and not holds_a_name)


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    (first,), records = peek(records)
    found = columns.Columns(first, reading)
    reply, prompt = found.required(columns.REPLY), found.required(columns.PROMPT)
    system = found.optional(columns.SYSTEM)
    if "system" not in first.fields:
        system = system or "system"  # In JSON, later objects may have it where the first does not.
    ids = found.conversation_ids()
    order = found.optional(columns.ORDER) if ids else None
    found.remark()

    scenes: dict[tuple[str, ...], list[tuple[float, list[Turn]]]] = {}
    for record in records:
        columns.require(record, (prompt, reply), reading)
        instructions = reading.text(record, system)
        turns = [Turn("system", instructions)] if instructions else []
        turns += _side(record, prompt, "user", reading) + _side(record, reply, "assistant", reading)
        if ids:
            scene = scenes.setdefault(columns.conversation_key(record, ids, reading), [])
            scene.append((columns.position(record, order, reading), turns))
        else:
            yield Conversation(tuple(turns))
    for scene in scenes.values():
        yield Conversation(tuple(_without_repeated_system(columns.in_order(scene, reading))))


def _side(record: Record, name: str, role: Role, reading: Reading) -> list[Turn]:
    """A side is text, a list of messages, or a list of turns that ends with this side's."""
    value = record.fields[name]
    if not isinstance(value, list):
        return [Turn(role, reading.text(record, name))]
    if role == "user" and all(isinstance(text, str) for text in value):
        return history_turns(value)
    turns = turns_of(value, record.place, reading)
    if role == "assistant":
        return turns
    return [replace(turn, context_only=turn.role == "assistant") for turn in turns]


def history_turns(texts: list[str]) -> list[Turn]:
    """Turns that lead up to a reply. Earlier replies in them have rows of their own."""
    return [
        Turn("user", text)
        if (len(texts) - index) % 2
        else Turn("assistant", text, context_only=True)
        for index, text in enumerate(texts)
    ]


def _without_repeated_system(rows: list[list[Turn]]) -> Iterator[Turn]:
    system = None
    for turns in rows:
        for turn in turns:
            if turn != system:
                yield turn
            if turn.role == "system":
                system = turn


PAIRS = RecordFormat("pairs", _matches, _read)
