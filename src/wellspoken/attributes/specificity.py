"""How rare a reply's words are."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import log
from statistics import fmean

from wellspoken.attributes.scorer import Scorer, Statistics
from wellspoken.attributes.text import words
from wellspoken.attributes.vectors import Vectors
from wellspoken.data.conversation import Exchange
from wellspoken.terminal import track


class Specificity(Scorer):
    """Mean normalised inverse document frequency (See et al. 2019), from 0 to 1.

    A word held by c training utterances scores (ln c_max - ln c) / (ln c_max - ln c_min), and a
    word held by none scores 1.
    """

    @classmethod
    def gather(cls, utterances: Sequence[str], vectors: Callable[[], Vectors]) -> Statistics:
        holders: Counter[str] = Counter()
        for utterance in track(utterances, "Counting words", "turns"):
            holders.update(dict.fromkeys(words(utterance)).keys())
        return {"utterances_holding": holders}

    def score(self, exchanges: Sequence[Exchange]) -> Iterable[float]:
        for exchange in exchanges:
            yield fmean([self._rarity.get(word, 1.0) for word in words(exchange.reply)] or [0.0])

    @cached_property
    def _rarity(self) -> dict[str, float]:
        counts = self.statistics["utterances_holding"]
        most, least = max(counts.values(), default=1), min(counts.values(), default=1)
        span = log(most / least) or 1.0
        return {word: log(most / count) / span for word, count in counts.items()}
