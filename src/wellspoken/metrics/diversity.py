"""Metrics of diversity: how replies differ, how rare their words are, and what they repeat."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from math import log2
from statistics import fmean

import numpy as np

from wellspoken.generation.reply import Reply
from wellspoken.metrics.counts import MetricCounts, mean, quotient, ratio
from wellspoken.terminal import track
from wellspoken.text.ngrams import Ngram, ngrams, spaced_tokens, tokens
from wellspoken.text.overlap import wording
from wellspoken.text.words import content_words

_PER_CENT = partial(quotient, scale=100)


class Distinct:
    """Distinct n-grams among all n-grams of all replies, pooled (Li et al. 2016), per cent.

    A reply drawn twice adds no new n-gram, so recounting a bootstrap resample would put the
    score some 30% too low. Each reply is instead credited with the n-grams that would be
    lost without it (its jackknife influence) and an equal part of the shared ones. The credits
    sum to the exact count, and resampling them is unbiased and errs toward wider intervals.
    """

    def __init__(
        self,
        replies: Sequence[str],
        order: int,
        score_of: Callable[[np.ndarray], float] = _PER_CENT,
    ) -> None:
        ids: dict[Ngram, int] = {}
        held = [ngrams(tokens(reply), order) for reply in replies]
        self._totals = np.array([len(grams) for grams in held])
        self._kinds = [{ids.setdefault(gram, len(ids)) for gram in grams} for grams in held]
        self._score_of = score_of

    def counts_over(self, rows: np.ndarray) -> MetricCounts:
        holders = Counter(kind for row in rows for kind in self._kinds[row])
        own = np.array([sum(holders[kind] == 1 for kind in self._kinds[row]) for row in rows])
        credits = own + (len(holders) - own.sum()) / len(rows)
        return MetricCounts(np.column_stack([credits, self._totals[rows]]), self._score_of)


def adjusted_distinct(replies: Sequence[str], vocabulary_size: int) -> Distinct:
    """Distinct tokens as a per cent of those in as many uniform draws (Liu et al. 2022)."""
    return Distinct(replies, 1, partial(_share_of_expected, size=max(vocabulary_size, 1)))


def _share_of_expected(sums: np.ndarray, size: int) -> float:
    distinct, total = sums
    return 100 * distinct / (size * (1 - ((size - 1) / size) ** total)) if total else 0.0


class Commonest:
    """The per cent of replies that are the commonest one, ignoring case and punctuation."""

    def __init__(self, replies: Sequence[str]) -> None:
        self._wordings = [wording(reply) for reply in replies]

    def counts_over(self, rows: np.ndarray) -> MetricCounts:
        wordings = [self._wordings[row] for row in rows]
        [(commonest, _)] = Counter(wordings).most_common(1)
        return mean((said == commonest for said in wordings), scale=100)


class Entropy:
    """Mean -log2 of each n-gram's relative frequency in training; unseen n-grams count 0."""

    def __init__(self, utterances: Sequence[str], order: int) -> None:
        self._order = order
        self._counts: Counter[Ngram] = Counter()
        for utterance in track(utterances, f"Counting {order}-grams", "turns"):
            self._counts.update(ngrams(spaced_tokens(utterance), order))
        self._total = self._counts.total()

    def bits(self, reply: str) -> float:
        counts = [self._counts[gram] for gram in ngrams(spaced_tokens(reply), self._order)]
        return fmean([log2(self._total / count) if count else 0.0 for count in counts] or [0.0])


def repeats(replies: Sequence[Reply]) -> MetricCounts:
    """The per cent of replies that use a content word twice."""
    contents = (content_words(reply.reply) for reply in replies)
    return mean((len(set(content)) < len(content) for content in contents), scale=100)


def echo(replies: Sequence[Reply], split: Callable[[str], list[str]]) -> MetricCounts:
    """The per cent of all the replies' trigrams that an earlier turn of their own chat holds."""

    @cache  # A turn is in the context of every later reply.
    def trigrams(turn: str) -> set[Ngram]:
        return set(ngrams(split(turn), 3))

    counts = []
    for context, _, reply in replies:
        said = ngrams(split(reply), 3)
        echoed = set().union(*(trigrams(turn).intersection(said) for turn in context))
        counts.append((sum(trigram in echoed for trigram in said), len(said)))
    return ratio(counts, scale=100)
