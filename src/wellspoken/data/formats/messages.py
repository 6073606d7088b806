"""A list of messages for each conversation: OpenAI's chat layout, and ShareGPT's.

A list of bare strings, as in Hugging Face's DailyDialog, is two speakers who take turns.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from wellspoken.data.columns import start_time
from wellspoken.data.conversation import Conversation, Message, Prompt
from wellspoken.data.formats.blocks import text_of_blocks, turns_of_blocks
from wellspoken.data.formats.tools import tool_calls_of, tools_of
from wellspoken.data.formats.verdicts import approved, objection, refuse_unheeded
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
_CONTENT_FIELDS = ("content", "value", "text", "parts")


def turns_of(messages: list[Any], place: str, reading: Reading) -> list[Message]:
    return [
        turn
        for number, message in enumerate(messages, 1)
        for turn in _turns(message, f"{place}, message {number}", reading)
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
    for record in approved(records, reading):
        refuse_unheeded(record, ("history", "chosen"), reading)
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
        system = system_text(record, reading)
        opening = (Message("system", system),) if system else ()
        if all(isinstance(message, str) for message in messages):
            turns, both_sides = alternating(messages).turns, True
        else:
            turns = tuple(turns_of(messages, place, reading))
            both_sides = fields.get("both_sides") is True
        yield Conversation(
            opening + turns, both_sides, tools_of(record, reading), start_time(record)
        )


def system_text(record: Record, reading: Reading) -> str:
    if isinstance(blocks := record.fields.get("system"), list | Mapping):
        return text_of_blocks(blocks) if blocks else ""
    return reading.text(record, "system") or reading.text(record, "system_prompt")


def _turns(message: Any, place: str, reading: Reading) -> list[Message]:
    fields = named_fields(message) if isinstance(message, Mapping) else {}
    record = Record(place, fields)
    role_field = next((name for name in _ROLE_FIELDS if name in fields), None)
    content_field = next((name for name in _CONTENT_FIELDS if name in fields), None)
    calls = fields.get("tool_calls") or fields.get("function_call") or []
    if not role_field and fields.keys() >= {"human", "assistant"}:  # ms-swift's rounds.
        asked, answered = (reading.text(record, side) for side in ("human", "assistant"))
        return [
            Message("user", asked),
            Message("assistant", answered, context_only=bool(objection(fields))),
        ]
    if not role_field or not (content_field or calls):
        raise reading.error(
            place, f'{excerpt(message)} is not a message. Give it a "role" and a "content".'
        )
    label, context_only = reading.text(record, role_field), _is_context_only(record, reading)
    if label.casefold() in ("function_call", "tool_call"):  # The call is JSON in the text.
        call = fields[content_field or ""]
        if isinstance(call, str):
            call = embedded_json(call, f"{reading.source}, {place}")
        return [
            Message("assistant", "", None, tool_calls_of(call, place, reading), None, context_only)
        ]
    role, speaker = role_of(label, place, reading)
    if fields.get("reasoning_content") or fields.get("thinking"):
        reading.notes["messages whose separate reasoning was left out"] += 1
    content = fields.get(content_field or "")
    turn = Message(
        role,
        "" if isinstance(content, list) else reading.text(record, content_field),
        reading.text(record, "name") or speaker,
        tool_calls_of(calls, place, reading),
        reading.text(record, "tool_call_id") or None,
        context_only,
    )
    return turns_of_blocks(content, turn, place, reading) if isinstance(content, list) else [turn]


def _is_context_only(message: Record, reading: Reading) -> bool:
    refuse_unheeded(message, ("rank",), reading)
    # On a single message, a `label` of 0 is as often a class, such as an emotion.
    is_class = "label" in message.fields and not isinstance(message.fields["label"], bool)
    fields = message.fields | {"label": None} if is_class else message.fields
    if name := objection(fields):
        what = "of weight 0" if name == "weight" else f"that {name!r} marks as not to be learnt"
        reading.notes[f"messages {what}, kept as context only"] += 1
    return bool(name)


MESSAGES = RecordFormat("messages", lambda fields, _: _list_field(fields) is not None, _read)
