"""How hard a reply is to predict from the training text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from itertools import pairwise
from math import log2
from sys import intern

from wellspoken.attributes.scorer import Scorer, Statistics
from wellspoken.attributes.text import words
from wellspoken.attributes.vectors import Vectors
from wellspoken.data.conversation import Exchange
from wellspoken.terminal import track

_START = "<s>"


class Informativeness(Scorer):
    """Mean surprisal per word, in bits, under a Witten-Bell bigram model.

    p(w | v) = (c(v w) + t(v) p(w)) / (c(v) + t(v)), where t(v) counts the distinct words seen
    after v and p(w) is the add-one unigram probability.

    A reply found in the training data is scored with one copy of it left out of the counts.
    Otherwise it would predict itself, and a median from training replies would put most new
    replies in the upper bin.
    """

    def __init__(self, statistics: Statistics, vectors: Callable[[], Vectors]) -> None:
        super().__init__(statistics, vectors)
        self._followers: dict[str, dict[str, int]] = statistics["followers"]
        self._counted = set(statistics["fingerprints"])
        self._followed = {word: sum(after.values()) for word, after in self._followers.items()}
        self._unigrams: Counter[str] = Counter()
        for after in self._followers.values():
            self._unigrams.update(after)
        self._total = self._unigrams.total()

    @classmethod
    def gather(cls, utterances: Sequence[str], vectors: Callable[[], Vectors]) -> Statistics:
        followers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        fingerprints = set()
        for utterance in track(utterances, "Counting word pairs", "turns"):
            said = words(utterance)
            fingerprints.add(_fingerprint(said))
            for previous, word in pairwise([_START, *map(intern, said)]):
                followers[previous][word] += 1
        return {"followers": dict(followers), "fingerprints": sorted(fingerprints)}

    def score(self, exchanges: Sequence[Exchange]) -> Iterable[float]:
        return (self._surprisal(words(exchange.reply)) for exchange in exchanges)

    def _surprisal(self, said: list[str]) -> float:
        if not said:
            return 0.0
        bigrams = list(pairwise([_START, *said]))
        left_out = bigrams if _fingerprint(said) in self._counted else []
        own_bigrams = Counter(left_out)
        own_followed = Counter(previous for previous, _ in left_out)
        own_unigrams = Counter(word for _, word in left_out)
        own_kinds = Counter(v for (v, w), n in own_bigrams.items() if self._followers[v][w] == n)
        own_vocabulary = sum(self._unigrams[word] == n for word, n in own_unigrams.items())
        # The last 1 is the share of all unknown words.
        unigram_total = self._total - len(left_out) + len(self._unigrams) - own_vocabulary + 1

        bits = 0.0
        for previous, word in bigrams:
            probability = (self._unigrams[word] - own_unigrams[word] + 1) / unigram_total
            if followed := self._followed.get(previous, 0) - own_followed[previous]:
                after = self._followers[previous]
                together = after.get(word, 0) - own_bigrams[previous, word]
                kinds = len(after) - own_kinds[previous]
                probability = (together + kinds * probability) / (followed + kinds)
            bits -= log2(probability)
        return bits / len(said)


def _fingerprint(said: list[str]) -> int:
    return int.from_bytes(blake2b(" ".join(said).encode(), digest_size=8).digest())
