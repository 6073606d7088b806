"""Learns from the user's conversations which replies go with which contexts."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from wellspoken.data import Exchange
from wellspoken.judges.spelling import standard_spelling
from wellspoken.text.vectors.encoder import SentenceEncoder

_EARLIER_WEIGHTS = np.array([0.3, 0.3, 0.6], np.float32)  # The messages before the last, in order.
_MESSAGES = len(_EARLIER_WEIGHTS) + 1
_LONGEST = 400  # Characters, which bounds the time that a message takes.

_RIDGE = 3.0  # In units of the mean variance. Strong, as a small corpus has few pairs a dimension.
_DIRECTIONS = 128
_FEWEST_PAIRS = 100
_HELD_OUT = 0.2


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


class Matcher(NamedTuple):
    """Canonical correlation analysis (CCA) between sentence vectors of contexts and of replies.

    It needs no negative examples and no gradient steps, so it takes seconds.
    """

    context_mean: np.ndarray  # [context width]
    reply_mean: np.ndarray  # [reply width]
    context_map: np.ndarray  # [context width, directions]
    reply_map: np.ndarray  # [reply width, directions]
    line: np.ndarray  # The slope and intercept that turn a cosine into log-odds.

    @classmethod
    def learn(cls, contexts: np.ndarray, replies: np.ndarray) -> Self | None:
        """From [pairs, width] vectors in the order of their chats; None if they are too few."""
        if len(replies) < _FEWEST_PAIRS:
            return None
        # The scale comes from pairs that were not fitted: what did not generalise counts for 0.
        kept = int(len(replies) * (1 - _HELD_OUT))
        trial = cls._fit(contexts[:kept], replies[:kept])
        real = trial.log_odds(contexts[kept:], replies[kept:])
        shuffled = np.random.default_rng(0).permutation(replies[kept:])
        other = trial.log_odds(contexts[kept:], shuffled)
        slope = max(0.0, real.mean() - other.mean()) / ((real.var() + other.var()) / 2 + 1e-3)
        line = np.array([slope, -slope * (real.mean() + other.mean()) / 2])
        return cls._fit(contexts, replies)._replace(line=line)

    def log_odds(self, contexts: np.ndarray, replies: np.ndarray) -> np.ndarray:
        """That each reply is its context's own and not another chat's, as [pairs]."""
        asked = (contexts - self.context_mean) @ self.context_map
        said = (replies - self.reply_mean) @ self.reply_map
        lengths = np.linalg.norm(asked, axis=1) * np.linalg.norm(said, axis=1)
        return self.line[0] * (asked * said).sum(axis=1) / (lengths + 1e-9) + self.line[1]

    @classmethod
    def _fit(cls, contexts: np.ndarray, replies: np.ndarray) -> Self:
        means = contexts.mean(axis=0, dtype=float), replies.mean(axis=0, dtype=float)
        asked, said = contexts - means[0], replies - means[1]
        left, right = _whitening(asked), _whitening(said)
        covariance = left.T @ (asked.T @ said / len(said)) @ right
        across, correlations, down = np.linalg.svd(covariance, full_matrices=False)
        weights = correlations[:_DIRECTIONS] ** 1.5  # Weak directions are mostly noise.
        maps = left @ across[:, :_DIRECTIONS] * weights, right @ down[:_DIRECTIONS].T * weights
        return cls(*means, *maps, line=np.array([1.0, 0.0]))


def _whitening(centred: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes / np.sqrt(variances + _RIDGE * variances.mean() + 1e-9)
