"""Contexts and replies as sentence vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wellspoken.attributes.vectors.encoder import SentenceEncoder
from wellspoken.data import Exchange
from wellspoken.evaluation.judge.spelling import standard_spelling

_EARLIER_WEIGHTS = np.array([0.3, 0.3, 0.6], np.float32)  # The messages before the last, in order.
_MESSAGES = len(_EARLIER_WEIGHTS) + 1
_LONGEST = 400  # Characters, which bounds the time that a message takes.


class Meanings(NamedTuple):
    """Each is [exchanges, width]. A message that is not there is all zeros."""

    last: np.ndarray
    earlier: np.ndarray
    reply: np.ndarray

    @property
    def context(self) -> np.ndarray:
        return np.concatenate([self.last, self.earlier], axis=1)


def embed(encoder: SentenceEncoder, exchanges: Sequence[Exchange]) -> Meanings:
    """The vectors of at least one exchange."""
    rows = [(*[""] * _MESSAGES, *context, reply)[-_MESSAGES - 1 :] for context, reply in exchanges]
    spelt = {text: standard_spelling(text[:_LONGEST]) for row in rows for text in row}
    vectors = encoder.embed_sentences([spelt[text] for row in rows for text in row], {})
    vectors = vectors.reshape(len(rows), _MESSAGES + 1, -1)
    return Meanings(vectors[:, -2], _EARLIER_WEIGHTS @ vectors[:, :-2], vectors[:, -1])
