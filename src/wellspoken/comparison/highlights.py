"""What is worth reading: the habits of each system, and where it won and lost most clearly."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wellspoken.generation.reply import Reply
from wellspoken.text.ngrams import ngrams
from wellspoken.text.overlap import wording
from wellspoken.text.words import words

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


def overused_openings(replies: Sequence[Reply]) -> list[Habit]:
    return _overused(replies, lambda text: words(text)[:1])


def _overused(replies: Sequence[Reply], parts: Callable[[str], Iterable[str]]) -> list[Habit]:
    """What the system says twice or more, by how much more often than people."""
    said = Counter(part for reply in replies for part in dict.fromkeys(parts(reply.reply)))
    human = Counter(part for reply in replies for part in set(parts(reply.reference)))
    excess = Counter({part: count - human[part] for part, count in said.items() if count > 1})
    return [
        Habit(part, said[part] / len(replies), human[part] / len(replies))
        for part, _ in (+excess).most_common(_HABITS_SHOWN)
    ]


def ranked(outcomes: Sequence[int | None], gains: np.ndarray, outcome: int) -> list[int]:
    """The prompts with this outcome: 1 for the wins, -1 for the losses. The clearest come first."""
    rows = [row for row, each in enumerate(outcomes) if each == outcome]
    return sorted(rows, key=lambda row: -outcome * gains[row])
