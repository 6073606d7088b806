"""A list of messages for each conversation: OpenAI's chat layout, and ShareGPT's.

A list of bare strings, as in Hugging Face's DailyDialog, is two speakers who take turns.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from wellspoken.data.conversation import Conversation, Message, Prompt
from wellspoken.data.formats.tools import tool_calls_of, tools_of
from wellspoken.data.json_files import embedded_json
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, excerpt, named_fields
from wellspoken.data.speakers import alternating, role_of

_LISTS = (
    *("messages", "conversations", "conversation", "chat", "turns"),
    *("dialog", "dialogue", "utterances"),
)
_JSON_LIST = re.compile(r"""\s*\[\s*[]{"']""")
_ROLE_FIELDS = ("role", "from", "speaker")
_CONTENT_FIELDS = ("content", "value", "text")


def turns_of(messages: list[Any], place: str, reading: Reading) -> list[Message]:
    return [
        _turn(message, f"{place}, message {number}", reading)
        for number, message in enumerate(messages, 1)
    ]


def prompt_of(given: Any, place: str = "the prompt", source: str = "Cannot reply") -> Prompt:
    """A user's text, a list of messages, or a record that has `messages` and perhaps `tools`."""
    if isinstance(given, str):
        return Prompt((Message("user", given),))
    record = Record(
        place, named_fields(given) if isinstance(given, Mapping) else {"messages": given}
    )
    reading, messages = Reading(source, ReadOptions()), record.fields.get("messages")
    if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
        raise reading.error(place, f"{excerpt(messages)} is no list of messages.")
    return Prompt(tuple(turns_of(list(messages), place, reading)), tools_of(record, reading))


def _list_field(fields: Mapping[str, Any]) -> str | None:
    for name in _LISTS:
        value = fields.get(name)
        if isinstance(value, list) or (isinstance(value, str) and _JSON_LIST.match(value)):
            return name
    return None


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    for record in records:
        place, fields = record
        messages = fields.get(_list_field(fields) or "messages")
        if isinstance(messages, str):
            messages = embedded_json(messages, f"{reading.source}, {place}")
        if not isinstance(messages, list):
            raise reading.error(
                place,
                'no list of messages. Write each conversation as {"messages": [{"role": "user", '
                '"content": "..."}, ...]}, in valid JSON.',
            )
        system = reading.text(record, "system") or reading.text(record, "system_prompt")
        opening = (Message("system", system),) if system else ()
        if all(isinstance(message, str) for message in messages):
            yield Conversation(
                opening + alternating(messages).turns, True, tools_of(record, reading)
            )
        else:
            turns = opening + tuple(turns_of(messages, place, reading))
            yield Conversation(turns, fields.get("both_sides") is True, tools_of(record, reading))


def _turn(message: Any, place: str, reading: Reading) -> Message:
    fields = named_fields(message) if isinstance(message, Mapping) else {}
    record = Record(place, fields)
    role_field = next((name for name in _ROLE_FIELDS if name in fields), None)
    content_field = next((name for name in _CONTENT_FIELDS if name in fields), None)
    calls = fields.get("tool_calls") or fields.get("function_call") or []
    if not role_field or not (content_field or calls):
        raise reading.error(
            place, f'{excerpt(message)} is not a message. Give it a "role" and a "content".'
        )
    label = reading.text(record, role_field)
    if label.casefold() == "function_call":  # ShareGPT has the call as JSON in the text.
        call = embedded_json(reading.text(record, content_field), f"{reading.source}, {place}")
        return Message("assistant", "", tool_calls=tool_calls_of(call, place, reading))
    role, speaker = role_of(label, place, reading)
    if fields.get("reasoning_content") or fields.get("thinking"):
        reading.notes["messages whose separate reasoning was left out"] += 1
    if context_only := fields.get("weight") == 0:
        reading.notes["messages of weight 0, kept as context only"] += 1
    return Message(
        role,
        _content(record, content_field, reading),
        reading.text(record, "name") or speaker,
        tool_calls_of(calls, place, reading),
        reading.text(record, "tool_call_id") or None,
        context_only,
    )


def _content(message: Record, field: str | None, reading: Reading) -> str:
    parts = message.fields.get(field or "")
    if not isinstance(parts, list):
        return reading.text(message, field)
    texts = []
    for part in parts:
        text = part.get("text") if isinstance(part, Mapping) else part
        if isinstance(text, str):
            texts.append(text)
        else:
            reading.notes["parts of messages that are not text (images, audio), skipped"] += 1
    if len(texts) > 1:
        reading.notes["messages in several text parts, joined"] += 1
    return "\n".join(texts)


MESSAGES = RecordFormat("messages", lambda fields, _: _list_field(fields) is not None, _read)
