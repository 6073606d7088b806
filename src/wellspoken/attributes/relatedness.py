"""How close a reply stays to the turn that it answers."""

from collections.abc import Callable, Iterable, Sequence

from wellspoken.attributes.scorer import Scorer, Statistics
from wellspoken.attributes.vectors import Vectors, cosines
from wellspoken.data.conversation import Exchange


class Relatedness(Scorer):
    """Cosine of the sentence vectors of the reply and the last turn; 0 where either is missing."""

    @classmethod
    def gather(cls, utterances: Sequence[str], vectors: Callable[[], Vectors]) -> Statistics:
        return vectors().gather(utterances)

    def score(self, exchanges: Sequence[Exchange]) -> Iterable[float]:
        last_turns = [exchange.last_turn for exchange in exchanges]
        replies = [exchange.reply for exchange in exchanges]
        return cosines(self.vectors(), self.statistics, replies, last_turns)
