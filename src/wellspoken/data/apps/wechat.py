"""WeChat, as the tables of PyWxDump, WeClone and MemoTrace."""

from collections.abc import Iterator, Mapping
from typing import Any

from wellspoken.data.apps import timeline
from wellspoken.data.apps.timeline import Post
from wellspoken.data.apps.times import likeliest, time_readings
from wellspoken.data.conversation import Conversation
from wellspoken.data.formats.verdicts import truth
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat

_TEXT, _QUOTING = ("文本", "text", "1"), ("引用回复", "带有引用的文本消息", "reply with quote")
_NOTICES = ("系统通知", "拍一拍", "撤回消息", "system notification", "10000", "10002")
_TIMES = ("create_time", "createtime")
_OWNER = "我"


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    has_text = not fields.keys().isdisjoint(("content", "msg", "str_content"))
    has_kind = "type_name" in fields or "type" in fields
    return has_text and has_kind and "is_sender" in fields and not fields.keys().isdisjoint(_TIMES)


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    rooms: dict[str, list[tuple[Post, str]]] = {}
    for record in records:
        if isinstance(post := _post(record, reading), str):
            reading.notes[post] += 1
        else:
            room = rooms.setdefault(_first(record, reading, "room_name", "talker_id"), [])
            room.append((post, _first(record, reading, *_TIMES)))
    times = likeliest(time_readings([at for room in rooms.values() for _, at in room]), reading)
    for room in rooms.values():
        posts = [post._replace(time=times.get(at)) for post, at in room]
        if untimed := sum(post.time is None for post in posts):
            reading.notes["messages whose time cannot be read, so no pause is seen"] += untimed
        else:
            posts.sort(key=lambda post: post.time or 0)
        yield from timeline.conversations_in(posts, reading)


def _post(record: Record, reading: Reading) -> Post | str:
    kind = _first(record, reading, "type_name", "type").strip().casefold()
    if kind not in (*_TEXT, *_QUOTING):
        return timeline.NOTICE if kind in _NOTICES else timeline.MEDIA
    text = _first(record, reading, "msg", "content", "str_content")
    cell = reading.decoded(text, record.place) if text[:1] == "{" else None
    text = str(cell["msg"]) if isinstance(cell, dict) and "msg" in cell else text
    if kind in _QUOTING:
        text = text.partition("\n\n[引用]")[0]
    speaker = _first(record, reading, "talker", "nick_name", "sender")
    if truth(record.fields.get("is_sender")):
        speaker = _OWNER if _OWNER in reading.options.repliers else speaker or _OWNER
        reading.owners[speaker] += 1
    return Post(speaker, text)


def _first(record: Record, reading: Reading, *names: str) -> str:
    return next(filter(None, (reading.text(record, name) for name in names)), "")


WECHAT = RecordFormat("wechat", _matches, _read)
