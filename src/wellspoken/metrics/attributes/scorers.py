"""Tan et al.'s four attributes of a reply, each as a score: text in, number out."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from math import log, log2
from statistics import fmean
from sys import intern
from typing import Any

import numpy as np

from wellspoken.data.conversation import Exchange
from wellspoken.terminal import track
from wellspoken.text.vectors import Vectors, cosines
from wellspoken.text.words import content_words, words

Statistics = dict[str, Any]

_START = "<s>"  # What precedes the first word in the bigram model.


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


class Repetitiveness(Scorer):
    """1 - distinct content words / all content words. Only a reply that scores 0 is good."""

    higher_is_better = False

    def score(self, exchanges: Sequence[Exchange]) -> Iterable[float]:
        for exchange in exchanges:
            content = content_words(exchange.reply)
            yield 1 - len(set(content)) / len(content) if content else 0.0

    def threshold(self, scores: np.ndarray) -> float:
        return 0.0


class Relatedness(Scorer):
    """Cosine of the sentence vectors of the reply and the last turn; 0 where either is missing."""

    @classmethod
    def gather(cls, utterances: Sequence[str], vectors: Callable[[], Vectors]) -> Statistics:
        return vectors().gather(utterances)

    def score(self, exchanges: Sequence[Exchange]) -> Iterable[float]:
        last_turns = [exchange.last_turn for exchange in exchanges]
        replies = [exchange.reply for exchange in exchanges]
        return cosines(self.vectors(), self.statistics, replies, last_turns)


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
