"""A metric as a sum over replies, so that subsets and resamples need no second pass over text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np


class Measure(Protocol):
    """What one metric has noted about each reply."""

    def counts_over(self, rows: np.ndarray) -> "MetricCounts":
        """The metric over the replies at these positions."""


@dataclass(frozen=True)
class MetricCounts:
    """A row of counts for each reply, and the function from their sum to the score."""

    counts: np.ndarray
    score_of: Callable[[np.ndarray], float]

    @property
    def score(self) -> float:
        return float(self.score_of(self.counts.sum(axis=0)))

    def counts_over(self, rows: np.ndarray) -> "MetricCounts":
        return MetricCounts(self.counts[rows], self.score_of)


def mean(values: Iterable[float], scale: float = 1) -> MetricCounts:
    return ratio([(value, 1) for value in values], scale)


def ratio(parts_and_wholes: Sequence[tuple[float, float]], scale: float = 1) -> MetricCounts:
    """All the parts over all the wholes; 0 where there is nothing to count."""
    return MetricCounts(np.array(parts_and_wholes, dtype=float), partial(quotient, scale=scale))


def quotient(sums: np.ndarray, scale: float) -> float:
    part, whole = sums
    return scale * part / whole if whole else 0.0
