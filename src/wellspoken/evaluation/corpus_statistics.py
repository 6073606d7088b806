"""The metrics that measure a reply's words against a corpus."""

from collections.abc import Sequence

import numpy as np

from wellspoken.attributes import Scorers
from wellspoken.data import Conversation, Exchange
from wellspoken.data.conversation import spoken
from wellspoken.evaluation.variety import Entropy
from wellspoken.generation.reply import Reply


class CorpusStatistics:
    def __init__(self, conversations: Sequence[Conversation], vectors: str) -> None:
        utterances = [text for each in conversations for text in spoken(each.turns)]
        self._scorers = Scorers.fit(conversations, None, vectors)
        self._entropies = [Entropy(utterances, order) for order in (1, 2)]
        self.names = ["ent_1", "ent_2", *self._scorers.names]

    def score(self, replies: Sequence[Reply]) -> np.ndarray:
        """[replies, names]."""
        bits = [[entropy.bits(reply.reply) for reply in replies] for entropy in self._entropies]
        attributes = self._scorers.score([Exchange(r.context, r.reply) for r in replies])
        return np.column_stack([*bits, attributes])


class CrossFittedStatistics:
    """For test conversations as their own corpus: each half is measured against the other.

    Otherwise a reply that resembles the person's would find its own words in the corpus.
    `halves` holds the conversations whose `Reply.conversation` is even, then the odd ones.
    """

    def __init__(self, halves: Sequence[Sequence[Conversation]], vectors: str) -> None:
        self._halves = [CorpusStatistics(half, vectors) for half in halves]
        self.names = self._halves[0].names

    def score(self, replies: Sequence[Reply]) -> np.ndarray:
        """[replies, names]."""
        scores = np.zeros((len(replies), len(self.names)))
        for parity, statistics in enumerate(self._halves):
            rows = [n for n, each in enumerate(replies) if (each.conversation or 0) % 2 != parity]
            scores[rows] = statistics.score([replies[row] for row in rows])
        return scores
