"""Telegram Desktop's JSON, of one chat or a whole account, and its HTML: messages.html and on."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from wellspoken.data.apps import timeline
from wellspoken.data.apps.documents import Events, has_keys, items, text_of_html
from wellspoken.data.apps.timeline import Post
from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation
from wellspoken.data.files.text import opening_of
from wellspoken.data.reading import ExportFormat, Reading

_OF_ACCOUNT = ("chats.list.item.", "left_chats.list.item.")

# A program writes the HTML, with people's own angle brackets escaped.
_MESSAGE = re.compile(r'<div class="message (default|service)[^"]*" id="message(-?\d+)">')
_NAME = re.compile(r'<div class="from_name">([^<]*)')
_TEXT = re.compile(r'<div class="text">(.*?)</div>', re.DOTALL)
_TIME = re.compile(r'date details" title="(\d\d)\.(\d\d)\.(\d{4}) (\d\d:\d\d:\d\d)')
_PARENT = re.compile(r"#go_to_message(\d+)")


def _is_account(opening: str) -> bool:
    return has_keys(opening, "personal_information|chats", "list", "about|messages")


def _is_json_export(opening: str) -> bool:
    sender = "from_id|actor_id|text_entities|date_unixtime"
    return _is_account(opening) or has_keys(opening, "messages", "date", "type", sender)


def _read_json(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    (file,) = files
    people: dict[str, list[object]] = {}
    if not _is_account(opening_of(file, reading.options.encoding)):
        partner = next(items(file, "name", reading), None)
        posts = map(partial(_json_post, people), items(file, "messages.item", reading))
        yield from timeline.conversations_in(posts, reading, partner)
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
        own = (timeline.BOT if is_bots else _json_post(people, each) for each in group)
        yield from timeline.conversations_in(own, reading, chat.get("name"))


def _json_post(people: dict[str, list[object]], message: dict[str, Any]) -> Post | str:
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


def _read_html(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    return timeline.conversations_in(_html_posts(files, reading), reading)


def _html_posts(files: list[Path], reading: Reading) -> Iterator[Post | str]:
    speaker = ""
    for file in files:
        page = "\n".join(line.text for line in reading.lines(file))
        _, *parts = _MESSAGE.split(page)
        for kind, number, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            own, is_forwarded, _ = body.partition('class="forwarded body"')
            # A speaker's further messages carry no name.
            speaker = text_of_html(named[1]) if (named := _NAME.search(own)) else speaker
            if kind == "service" or is_forwarded:
                yield timeline.FORWARDED if is_forwarded else timeline.NOTICE
                continue
            text, time, parent = (pattern.search(own) for pattern in (_TEXT, _TIME, _PARENT))
            when = time and seconds(time.expand(r"\3-\2-\1T\4"))
            said = text_of_html(text[1]) if text else ""
            yield Post(speaker, said, when, number, parent and parent[1])


TELEGRAM = ExportFormat("telegram", _is_json_export, _read_json)
TELEGRAM_HTML = ExportFormat(
    "telegram-html", lambda opening: bool(_MESSAGE.search(opening)), _read_html, in_parts=True
)
