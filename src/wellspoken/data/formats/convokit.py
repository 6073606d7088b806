"""ConvoKit's utterances.jsonl: an utterance a line, with the id of the one that it answers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from wellspoken.data.columns import require
from wellspoken.data.conversation import Conversation
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, excerpt
from wellspoken.data.speakers import Said, conversations_of

# Every branch repeats what led to it; unbounded, a deep thread would grow with its square.
_SHARED_TURNS = 20


class _Utterance(NamedTuple):
    parent: str
    said: Said


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    in_conversation = "conversation_id" in fields or "root" in fields
    return in_conversation and fields.keys() >= {"id", "text", "reply_to"}


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    branches = [
        branch for thread in _threads(records, reading) for branch in _branches(thread, reading)
    ]
    conversations = conversations_of([scene for scene, _ in branches], reading)
    for conversation, (_, shared) in zip(conversations, branches, strict=True):
        repeated = (replace(turn, context_only=True) for turn in conversation.turns[:shared])
        yield replace(conversation, turns=(*repeated, *conversation.turns[shared:]))


def _threads(records: Iterator[Record], reading: Reading) -> list[dict[str, _Utterance]]:
    threads: dict[str, dict[str, _Utterance]] = {}
    for record in records:
        # Older corpora have the second name of each.
        speaker = (
            "user" if "user" in record.fields and "speaker" not in record.fields else "speaker"
        )
        root = "root" if "root" in record.fields else "conversation_id"
        require(record, ("id", "text", speaker, root), reading)
        thread = threads.setdefault(reading.text(record, root), {})
        identity = reading.text(record, "id")
        if identity in thread:
            raise reading.error(
                record.place, f"the id {excerpt(identity)} is used twice. Give each its own."
            )
        said = Said(
            record.place, reading.text(record, speaker).strip(), reading.text(record, "text")
        )
        thread[identity] = _Utterance(reading.text(record, "reply_to"), said)
    return list(threads.values())


def _branches(thread: dict[str, _Utterance], reading: Reading) -> Iterator[tuple[list[Said], int]]:
    """Each path through the thread, and how many of its turns an earlier path already had."""
    parents = {utterance.parent for utterance in thread.values()}
    if parents == {""}:
        yield [utterance.said for utterance in thread.values()], 0
        return
    orphans = sum(parent not in thread for parent, _ in thread.values() if parent)
    reading.notes["answers to an utterance that is not there, read as openings"] += orphans
    seen: dict[str, str] = {}
    for leaf in (identity for identity in thread if identity not in parents):
        path, shared, identity = [], 0, leaf
        while identity in thread and shared < _SHARED_TURNS:
            if seen.get(identity) == leaf:
                raise _circle(thread[identity], reading)
            shared += identity in seen
            seen[identity] = leaf
            path.append(thread[identity].said)
            identity = thread[identity].parent
        if shared:
            reading.notes["branches of a thread, read as conversations of their own"] += 1
        yield path[::-1], shared
    for identity, utterance in thread.items():
        if identity not in seen:
            raise _circle(utterance, reading)


def _circle(utterance: _Utterance, reading: Reading) -> Exception:
    return reading.error(
        utterance.said.place, "following reply_to leads back here. Set the first one's to null."
    )


CONVOKIT = RecordFormat("convokit", _matches, _read)
