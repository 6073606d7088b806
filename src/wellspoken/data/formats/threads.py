"""Messages that each name the one they answer, as a conversation for each branch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from html import unescape
from typing import Any, NamedTuple

from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.formats.columns import require
from wellspoken.data.formats.marks import is_left_out
from wellspoken.data.formats.verdicts import is_context_only, truth
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, excerpt
from wellspoken.data.speakers import Said, conversations_of

# Every branch repeats what led to it; unbounded, a deep thread would grow with its square.
SHARED_TURNS = 20

_TWEET = {"tweet_id", "author_id", "inbound", "text", "in_response_to_tweet_id"}
_ADDRESSEES = re.compile(r"\A\.?(?:@\w+\s+)*(?:@\w+\Z)?")


class Link(NamedTuple):
    parent: str
    place: str


def branches(thread: Mapping[str, Link], reading: Reading) -> Iterator[tuple[list[str], int]]:
    """The ids on each path through the thread, and how many of them an earlier path had."""
    parents = {link.parent for link in thread.values()}
    orphans = sum(parent not in thread for parent, _ in thread.values() if parent)
    reading.notes["answers to an utterance that is not there, read as openings"] += orphans
    seen: dict[str, str] = {}
    for leaf in (identity for identity in thread if identity not in parents):
        path, shared, identity = [], 0, leaf
        while identity in thread and shared < SHARED_TURNS:
            if seen.get(identity) == leaf:
                raise _circle(thread[identity], reading)
            shared += identity in seen
            seen[identity] = leaf
            path.append(identity)
            identity = thread[identity].parent
        if shared:
            reading.notes["branches of a thread, read as conversations of their own"] += 1
        yield path[::-1], shared
    for identity, link in thread.items():
        if identity not in seen:
            raise _circle(link, reading)


def without(thread: Mapping[str, Link], left_out: Set[str]) -> dict[str, Link]:
    """What answered a message that is left out now answers what that one did."""
    above: dict[str, str] = {}

    def kept(identity: str) -> str:
        passed = set()
        while identity in left_out and identity not in passed:
            passed.add(identity)
            identity = above.get(identity, thread[identity].parent)
        above.update(dict.fromkeys(passed, identity))
        return identity

    return {
        identity: link._replace(parent=kept(link.parent)) if link.parent in left_out else link
        for identity, link in thread.items()
        if identity not in left_out
    }


def with_context(conversation: Conversation, shared: int) -> Conversation:
    """The first turns are learnt in another branch."""
    repeated = (replace(turn, context_only=True) for turn in conversation.turns[:shared])
    return replace(conversation, turns=(*repeated, *conversation.turns[shared:]))


def _circle(link: Link, reading: Reading) -> Exception:
    return reading.error(
        link.place, "following reply_to leads back here. Set the first one's to null."
    )


def _is_convokit(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    in_conversation = "conversation_id" in fields or "root" in fields
    return in_conversation and fields.keys() >= {"id", "text", "reply_to"}


def _read_convokit(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    """ConvoKit's utterances.jsonl."""
    threads: dict[str, dict[str, Link]] = {}
    marked = defaultdict[str, set[str]](set)
    said: dict[tuple[str, str], Said] = {}
    for record in records:
        # Older corpora have `user` and `root`.
        speaker = record.first_of(("speaker", "user")) or "speaker"
        root = "root" if "root" in record.fields else "conversation_id"
        require(record, ("id", "text", speaker, root), reading)
        key, identity = reading.text(record, root), reading.text(record, "id")
        if (key, identity) in said:
            raise reading.error(
                record.place, f"the id {excerpt(identity)} is used twice. Give each its own."
            )
        who, text = reading.text(record, speaker).strip(), reading.text(record, "text")
        masked = is_context_only(record, reading)
        said[key, identity] = Said(record.place, who, text, context_only=masked)
        if is_left_out(record, "records", reading):
            marked[key].add(identity)
        threads.setdefault(key, {})[identity] = Link(reading.text(record, "reply_to"), record.place)
    scenes: list[tuple[list[Said], int, str]] = []
    for key, thread in threads.items():
        kept = without(thread, marked[key])
        is_linked = any(link.parent for link in thread.values())
        for path, shared in branches(kept, reading) if is_linked else [(list(kept), 0)]:
            scenes.append(([said[key, identity] for identity in path], shared, key))
    conversations = conversations_of([scene for scene, *_ in scenes], reading)
    for conversation, (_, shared, key) in zip(conversations, scenes, strict=True):
        yield with_context(replace(conversation, id=key or None), shared)


def _read_tweets(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    """Customer Support on Twitter: a tweet a row."""
    links, turns, times = {}, {}, {}
    marked = set()
    for record in records:
        require(record, ("tweet_id", "inbound"), reading)
        # pandas writes ids as 2.0 in a column that has gaps.
        own, parent = (
            reading.text(record, name).strip().removesuffix(".0")
            for name in ("tweet_id", "in_response_to_tweet_id")
        )
        if (inbound := truth(record.fields["inbound"])) is None:
            value = excerpt(record.fields["inbound"])
            raise reading.error(record.place, f"'inbound' is {value}. Make it True or False.")
        text = unescape(_ADDRESSEES.sub("", reading.text(record, "text").strip()))
        author = reading.text(record, "author_id").strip()
        if is_left_out(record, "records", reading):
            marked.add(own)
        masked = is_context_only(record, reading)
        turns[own] = Message("user" if inbound else "assistant", text, author, context_only=masked)
        links[own], times[own] = Link(parent, record.place), reading.text(record, "created_at")
    for path, shared in branches(without(links, marked), reading):
        whole = Conversation(
            tuple(map(turns.__getitem__, path)), started=seconds(times[path[0]]), id=path[0]
        )
        yield with_context(whole, shared)


CONVOKIT = RecordFormat("convokit", _is_convokit, _read_convokit)
TWITTER = RecordFormat("twitter-support", lambda fields, _: fields.keys() >= _TWEET, _read_tweets)
