"""SillyTavern's chat log: a header, and then a message a line."""

from collections.abc import Iterator, Mapping
from typing import Any

from wellspoken.data.apps import timeline
from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation, Message, Role
from wellspoken.data.formats.verdicts import is_context_only, truth
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    is_header = "chat_metadata" in fields or fields.keys() >= {
        "user_name",
        "character_name",
        "create_date",
    }
    return is_header or fields.keys() >= {"mes", "is_user"}


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    chats: list[list[Record]] = [[]]
    for record in records:
        extra = record.fields.get("extra")
        is_narrated = isinstance(extra, Mapping) and extra.get("type") == "narrator"
        if "mes" not in record.fields:
            chats.append([])
        elif truth(record.fields.get("is_system")) or is_narrated:
            reading.notes[timeline.NOTICE] += 1
        else:
            chats[-1].append(record)
            if isinstance(swipes := record.fields.get("swipes"), list):
                reading.notes["replies that were swiped away, skipped"] += len(swipes[1:])
    for chat in filter(None, chats):
        turns = tuple(_turn(record, reading) for record in chat)
        yield Conversation(turns, started=seconds(chat[0].fields.get("send_date")))


def _turn(record: Record, reading: Reading) -> Message:
    text, name = reading.text(record, "mes"), reading.text(record, "name") or None
    role: Role = "user" if truth(record.fields.get("is_user")) else "assistant"
    return Message(role, text, name, context_only=is_context_only(record, reading))


SILLYTAVERN = RecordFormat("sillytavern", _matches, _read)
