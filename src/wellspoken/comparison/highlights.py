"""What is worth reading: the habits of each system, and where it gained and lost most."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from wellspoken.attributes import words
from wellspoken.evaluation.ngrams import ngrams
from wellspoken.evaluation.overlap import wording
from wellspoken.generation.reply import Reply

_HABITS_SHOWN = 6


class Habit(NamedTuple):
    text: str
    share: float  # of the system's replies
    human_share: float


def overused_replies(replies: Sequence[Reply]) -> list[Habit]:
    spelt = {wording(reply.reply): reply.reply for reply in replies}
    habits = _overused(replies, lambda text: [wording(text)])
    return [habit._replace(text=spelt[habit.text]) for habit in habits]


def overused_phrases(replies: Sequence[Reply]) -> list[Habit]:
    return _overused(replies, lambda text: map(" ".join, ngrams(words(text), 3)))


def _overused(replies: Sequence[Reply], parts: Callable[[str], Iterable[str]]) -> list[Habit]:
    """What the system says twice or more, by how much more often than people."""
    said = Counter(part for reply in replies for part in dict.fromkeys(parts(reply.reply)))
    human = Counter(part for reply in replies for part in set(parts(reply.reference)))
    excess = Counter({part: count - human[part] for part, count in said.items() if count > 1})
    return [
        Habit(part, said[part] / len(replies), human[part] / len(replies))
        for part, _ in (+excess).most_common(_HABITS_SHOWN)
    ]


def extremes_first(gains: np.ndarray) -> list[int]:
    """The largest gain, the largest loss, the next of each, and so on; then the unchanged."""
    order = np.argsort(-np.abs(gains), kind="stable")
    turns = zip_longest(order[gains[order] > 0], order[gains[order] < 0])
    changed = (row for row in chain.from_iterable(turns) if row is not None)
    return [int(row) for row in (*changed, *order[gains[order] == 0])]
