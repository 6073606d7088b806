"""How much a reply repeats itself."""

from collections.abc import Iterable, Sequence

import numpy as np

from wellspoken.attributes.scorer import Scorer
from wellspoken.attributes.text import content_words
from wellspoken.data.conversation import Exchange


class Repetitiveness(Scorer):
    """1 - distinct content words / all content words. Only a reply that scores 0 is good."""

    higher_is_better = False

    def score(self, exchanges: Sequence[Exchange]) -> Iterable[float]:
        for exchange in exchanges:
            content = content_words(exchange.reply)
            yield 1 - len(set(content)) / len(content) if content else 0.0

    def threshold(self, scores: np.ndarray) -> float:
        return 0.0
