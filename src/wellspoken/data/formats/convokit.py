"""ConvoKit's utterances.jsonl: an utterance a line, with the id of the one that it answers."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from wellspoken.data.conversation import Conversation
from wellspoken.data.formats.columns import require
from wellspoken.data.formats.marks import is_left_out
from wellspoken.data.formats.threads import Link, branches, with_context, without
from wellspoken.data.formats.verdicts import is_context_only
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, excerpt
from wellspoken.data.speakers import Said, conversations_of


class _Utterance(NamedTuple):
    parent: str
    said: Said
    is_marked: bool


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    in_conversation = "conversation_id" in fields or "root" in fields
    return in_conversation and fields.keys() >= {"id", "text", "reply_to"}


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    paths = [path for thread in _threads(records, reading) for path in _paths(thread, reading)]
    conversations = conversations_of([scene for scene, _ in paths], reading)
    for conversation, (_, shared) in zip(conversations, paths, strict=True):
        yield with_context(conversation, shared)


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
            record.place,
            reading.text(record, speaker).strip(),
            reading.text(record, "text"),
            context_only=is_context_only(record, reading),
        )
        is_marked = is_left_out(record, "records", reading)
        thread[identity] = _Utterance(reading.text(record, "reply_to"), said, is_marked)
    return list(threads.values())


def _paths(thread: dict[str, _Utterance], reading: Reading) -> Iterator[tuple[list[Said], int]]:
    """Each path through the thread, and how many of its turns an earlier path already had."""
    parents = {utterance.parent for utterance in thread.values()}
    if parents == {""}:
        yield [utterance.said for utterance in thread.values() if not utterance.is_marked], 0
        return
    links = {identity: Link(each.parent, each.said.place) for identity, each in thread.items()}
    marked = {identity for identity, each in thread.items() if each.is_marked}
    for path, shared in branches(without(links, marked), reading):
        yield [thread[identity].said for identity in path], shared


CONVOKIT = RecordFormat("convokit", _matches, _read)
