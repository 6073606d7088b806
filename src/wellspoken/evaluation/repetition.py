"""Metrics of replies that repeat themselves or their context."""

from collections.abc import Callable, Sequence
from functools import cache

from wellspoken.attributes.text import content_words
from wellspoken.evaluation.counts import MetricCounts, mean, ratio
from wellspoken.evaluation.ngrams import Ngram, ngrams
from wellspoken.generation.reply import Reply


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
