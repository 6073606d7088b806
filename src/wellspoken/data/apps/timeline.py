"""From an app's endless chat to conversations: what every export needs."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.formats.threads import SHARED_TURNS
from wellspoken.data.names import plain_name
from wellspoken.data.reading import Reading, excerpt, listing

NOTICE = "notices of the app, skipped"
BOT = "messages by bots, skipped"
PRIVATE = "private notes, skipped"
DELETED = "deleted messages, skipped"
MEDIA = "attachments without text, skipped"
FORWARDED = "forwarded messages, skipped"

_REMEMBERED = 50_000  # How far back a reply finds the message that it answers.


class Post(NamedTuple):
    speaker: str
    text: str
    time: float | None = None  # Seconds since 1970.
    id: object = None
    parent: object = None  # The id of the post that it answers.


def conversations_in(
    posts: Iterable[Post | str], reading: Reading, partner: str | None = None
) -> Iterator[Conversation]:
    """One chat, oldest first. A text in place of a post says why that one is left out.

    A long pause ends a conversation. So does an answer to an earlier post than the last speaker's:
    it opens a new one, after that post and what led to it. A chat of two is named after the
    `partner`, so the other speaker exported it.
    """
    pause = reading.options.pause * 3600
    speakers, senders = set[str](), set[str]()  # A sender may have sent only attachments.
    turns: list[Message] = []
    places: OrderedDict[object, tuple[list[Message], int]] = OrderedDict()
    started = last = None
    for post in posts:
        if isinstance(post, Post):
            senders.add(post.speaker)
        if isinstance(post, str) or not post.text.strip():
            reading.notes[post if isinstance(post, str) else MEDIA] += 1
            continue
        name, answered = plain_name(post.speaker), places.get(post.parent)
        is_late = post.time is not None and last is not None and post.time - last > pause
        if answered and not (answered[0] is turns and _is_latest(turns, answered[1], name)):
            reading.notes["answers to an earlier message, read after it"] += 1
            yield Conversation(tuple(turns), True, started=started)
            earlier = answered[0][max(answered[1] + 1 - SHARED_TURNS, 0) : answered[1] + 1]
            turns, started = [replace(turn, context_only=True) for turn in earlier], None
        elif is_late and not answered:
            reading.notes[f"cuts at a pause of over {pause / 3600:g} hours (--pause)"] += 1
            yield Conversation(tuple(turns), True, started=started)
            turns, started = [], None
        if post.id is not None:
            places[post.id] = turns, len(turns)
            if len(places) > _REMEMBERED:
                places.popitem(last=False)
        turns.append(Message("user", post.text, name))
        started, last = started or post.time, post.time or last
        speakers.add(name)
        reading.speakers[name] += 1
    if len(senders) == 2 and partner in senders:
        reading.owners.update(senders - {partner})
    if turns:
        reading.casts.append(speakers)
        yield Conversation(tuple(turns), True, started=started)


def _is_latest(turns: list[Message], place: int, speaker: str) -> bool:
    """Whether the turn at `place` is in the last run that `speaker` heard, or is their own."""
    runs = (name for name, _ in groupby(turns[at].name for at in range(place, len(turns))))
    writer, *since = islice(runs, 3)
    return writer == speaker or since in ([], [speaker])


def propose_replier(reading: Reading) -> None:
    """Say who is here, and who seems to own the export: they are in each of its chats."""
    if not reading.speakers or reading.options.reply_as or reading.as_script:
        return
    everywhere = set.intersection(*reading.casts) if len(reading.casts) > 1 else set()
    owners = [name for name, _ in reading.owners.most_common(1)] or list(everywhere)
    advice = "To imitate one, use --reply-as."
    if len(owners) == 1:
        name = excerpt(plain_name(owners[0]))
        advice = f"{name} seems to own the export. To imitate them, use --reply-as {name}."
    names = listing((name for name, _ in reading.speakers.most_common()), 6)
    reading.remark(f"Speakers: {names}. {advice}")
