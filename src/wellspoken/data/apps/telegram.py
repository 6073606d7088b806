"""Telegram Desktop's JSON: one chat, or all chats of an account."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from wellspoken.data.apps import timeline
from wellspoken.data.apps.documents import Events, has_keys, items
from wellspoken.data.apps.timeline import Post
from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation
from wellspoken.data.files.text import opening_of
from wellspoken.data.reading import ExportFormat, Reading

_OF_ACCOUNT = ("chats.list.item.", "left_chats.list.item.")


def _is_account(opening: str) -> bool:
    return has_keys(opening, "personal_information|chats", "list") and has_keys(
        opening, "about|messages"
    )


def _matches(opening: str) -> bool:
    sender = "from_id|actor_id|text_entities|date_unixtime"
    return _is_account(opening) or has_keys(opening, "messages", "date", "type", sender)


def _read(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    (file,) = files
    people: dict[str, list[object]] = {}
    if not _is_account(opening_of(file, reading.options.encoding)):
        partner = next(items(file, "name", reading), None)
        posts = map(partial(_post, people), items(file, "messages.item", reading))
        yield from timeline.conversations_in(timeline.with_owner(posts, partner, reading), reading)
        return
    chat: dict[str, Any] = {"number": 0}

    def watch(events: Events) -> Events:
        """Notes which chat is being read, and gives all chats' messages one prefix."""
        for prefix, event, value in events:
            if prefix.startswith(_OF_ACCOUNT):
                prefix = prefix.partition(".list.item.")[2]
                chat["number"] += prefix == "messages" and event == "start_array"
                if prefix in ("name", "type"):
                    chat[prefix] = value
            yield prefix, event, value

    messages = items(file, "messages.item", reading, watch)
    for _, group in groupby(messages, lambda _: chat["number"]):
        is_bots = chat.get("type") == "bot_chat"
        own = (timeline.BOT if is_bots else _post(people, each) for each in group)
        named = timeline.with_owner(own, chat.get("name"), reading)
        yield from timeline.conversations_in(named, reading)


def _post(people: dict[str, list[object]], message: dict[str, Any]) -> Post | str:
    """`people` has the ids that go by each name."""
    if message["type"] == "service":
        return timeline.NOTICE
    if "forwarded_from" in message:
        return timeline.FORWARDED
    if "via_bot" in message or "inline_bot_buttons" in message:
        return timeline.BOT
    if not isinstance(text := message.get("text", ""), str):
        text = "".join(piece if isinstance(piece, str) else piece["text"] for piece in text)
    # A deleted account has no name, and an answer to another chat names that chat.
    speaker = message.get("from") or str(message.get("from_id", "Deleted Account"))
    if (identity := message.get("from_id")) not in (namesakes := people.setdefault(speaker, [])):
        namesakes.append(identity)
    if earlier := namesakes.index(identity):
        speaker += f" ({earlier + 1})"
    parent = None if "reply_to_peer_id" in message else message.get("reply_to_message_id")
    time = seconds(message.get("date_unixtime") or message.get("date"))
    return Post(speaker, text, time, message.get("id"), parent)


TELEGRAM = ExportFormat("telegram", _matches, _read)
