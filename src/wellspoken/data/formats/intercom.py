"""Intercom's API: a conversation with its `source` and its `conversation_parts`."""

from collections.abc import Iterator, Mapping
from typing import Any

from wellspoken.data.apps import timeline
from wellspoken.data.apps.documents import as_exported, text_of_html
from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.formats.marks import mark_of
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, named_fields

_STAFF = ("admin", "team", "bot")


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    return "conversation_parts" in fields or (
        fields.get("type") == "conversation" and isinstance(fields.get("source"), Mapping)
    )


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    for place, fields in records:
        if not (listed := fields.get("conversation_parts")):
            raise reading.error(
                place, "it has no conversation_parts. Retrieve each conversation by its id."
            )
        with as_exported("Intercom", reading):
            parts = listed["conversation_parts"] if isinstance(listed, Mapping) else listed
            opening = fields.get("source") or fields.get("conversation_message")
            found = [_turn(part, place, reading) for part in filter(None, [opening, *parts])]
        reading.notes.update(each for each in found if isinstance(each, str))
        turns = tuple(each for each in found if isinstance(each, Message))
        yield Conversation(turns, started=seconds(fields.get("created_at")))


def _turn(part: Mapping[str, Any], place: str, reading: Reading) -> Message | str:
    author = part.get("author") or {}
    if "note" in part.get("part_type", "") or mark_of(Record(place, named_fields(part)), reading):
        return timeline.PRIVATE
    if part.get("redacted"):
        return timeline.DELETED
    if not (text := text_of_html(part.get("body") or "")):
        return timeline.MEDIA if part.get("attachments") else timeline.NOTICE
    name, kind = author.get("name"), author.get("type")
    is_bots = kind == "bot" or author.get("from_ai_agent")
    if is_bots and not reading.options.names_speaker(name or "bot"):
        return timeline.BOT
    return Message("assistant" if kind in _STAFF else "user", text, name)


INTERCOM = RecordFormat("intercom", _matches, _read)
