"""What every attribute implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from wellspoken.attributes.vectors import Vectors
from wellspoken.data.conversation import Exchange

Statistics = dict[str, Any]


class Scorer(ABC):
    """One attribute of a reply.

    `statistics` is all that the scorer keeps of the training data.
    `vectors` loads the word and sentence vectors, so only scorers that call it pay for them.
    """

    higher_is_better = True

    def __init__(self, statistics: Statistics, vectors: Callable[[], Vectors]) -> None:
        self.statistics = statistics
        self.vectors = vectors

    @classmethod
    def gather(cls, utterances: Sequence[str], vectors: Callable[[], Vectors]) -> Statistics:
        """The statistics of the training utterances."""
        return {}

    @abstractmethod
    def score(self, exchanges: Sequence[Exchange]) -> Iterable[float]:
        """One finite number for each reply."""

    def threshold(self, scores: np.ndarray) -> float:
        """The border between the two bins. A score on the border belongs to the lower one."""
        return float(np.median(scores))
