"""The registry of attributes, and a set of them fitted to one training corpus."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np

from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.data.conversation import Conversation, Exchange, spoken
from wellspoken.errors import unknown
from wellspoken.metrics.attributes.scorers import (
    Informativeness,
    Relatedness,
    Repetitiveness,
    Scorer,
    Specificity,
)
from wellspoken.terminal import progress_bar
from wellspoken.text.vectors import load_vectors

ATTRIBUTES: dict[str, type[Scorer]] = {
    "specificity": Specificity,
    "repetitiveness": Repetitiveness,
    "relatedness": Relatedness,
    "informativeness": Informativeness,
}

# Sentence vectors are held for only this many replies at a time, which keeps memory flat.
_REPLIES_AT_ONCE = 4096


@dataclass
class Scorers:
    """Scores replies on several attributes, and sorts the scores into a good and a bad bin."""

    scorers: dict[str, Scorer]
    thresholds: list[float] | None = None

    @classmethod
    def fit(
        cls,
        conversations: Iterable[Conversation],
        names: Iterable[str] | None = None,
        vectors: str = DEFAULT_VECTORS,
    ) -> Self:
        """Gather statistics from every spoken turn, for the attributes in `names` or for all."""
        kinds = {name: _scorer_named(name) for name in (ATTRIBUTES if names is None else names)}
        utterances = [text for each in conversations for text in spoken(each.turns)]
        load = cache(partial(load_vectors, vectors))
        scorers = {name: kind(kind.gather(utterances, load), load) for name, kind in kinds.items()}
        return cls(scorers)

    @property
    def names(self) -> list[str]:
        return list(self.scorers)

    def score(self, exchanges: Sequence[Exchange]) -> np.ndarray:
        """A row for each reply and a column for each of `names`."""
        scores = np.zeros((len(exchanges), len(self.scorers)))
        with progress_bar("Scoring attributes", len(exchanges), "replies") as bar:
            for start in range(0, len(exchanges), _REPLIES_AT_ONCE):
                chunk = exchanges[start : start + _REPLIES_AT_ONCE]
                for column, scorer in enumerate(self.scorers.values()):
                    scores[start : start + len(chunk), column] = list(scorer.score(chunk))
                bar.update(len(chunk))
        return scores

    def fit_bins(self, scores: np.ndarray) -> None:
        """Place each attribute's border, given the scores of the training replies."""
        self.thresholds = [
            scorer.threshold(column)
            for scorer, column in zip(self.scorers.values(), scores.T, strict=True)
        ]

    def bins(self, scores: np.ndarray) -> np.ndarray:
        """True where a score is on the good side of its attribute's border."""
        if self.thresholds is None:
            raise RuntimeError("Call fit_bins before bins.")
        above = scores > np.array(self.thresholds)
        return above == np.array([each.higher_is_better for each in self.scorers.values()], bool)


def _scorer_named(name: str) -> type[Scorer]:
    if name not in ATTRIBUTES:
        raise unknown("attribute", name, ATTRIBUTES)
    return ATTRIBUTES[name]
