"""Held-out snippets as the bags on which settings are chosen and probabilities calibrated."""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from wellspoken.personas.bags import Bag, by_speaker, deal
from wellspoken.personas.snippets import Snippet

_CALIBRATED_SIZES = (1, 2, 4, 8, 16, 32)
_BAGS_OF_EACH_SIZE, _BAGS_TO_VALIDATE = 200, 1000


class Validation:
    """`numbers` has each speaker's label."""

    def __init__(self, snippets: Sequence[Snippet], numbers: Mapping[str, int], size: int) -> None:
        self.snippets, self.numbers = snippets, numbers
        self.bags = self.dealt(size) or list(by_speaker(snippets).values())[:_BAGS_TO_VALIDATE]

    def dealt(self, size: int) -> list[Bag]:
        return _at_most(deal(self.snippets, size), _BAGS_TO_VALIDATE)

    def labels(self, bags: Sequence[Bag]) -> np.ndarray:
        return np.array([self.numbers[bag[0].speaker] for bag in bags])

    def accuracy(self, scores: np.ndarray) -> float:
        return float(np.mean(scores.argmax(1) == self.labels(self.bags)))


def of_each_size(snippets: Sequence[Snippet]) -> list[Bag]:
    dealt = (deal(snippets, size, seed=size) for size in _CALIBRATED_SIZES)
    return [bag for each in dealt for bag in _at_most(each, _BAGS_OF_EACH_SIZE)]


def _at_most(bags: Sequence[Bag], count: int) -> list[Bag]:
    return random.Random(0).sample(bags, min(count, len(bags)))
