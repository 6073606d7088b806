"""Messages that each name the one they answer, as a conversation for each branch."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from typing import NamedTuple

from wellspoken.data.conversation import Conversation
from wellspoken.data.reading import Reading

# Every branch repeats what led to it; unbounded, a deep thread would grow with its square.
SHARED_TURNS = 20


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
