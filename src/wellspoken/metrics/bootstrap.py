"""Intervals for the gap between two systems that answered the same prompts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wellspoken.errors import InputError, unknown
from wellspoken.metrics.counts import MetricCounts
from wellspoken.metrics.evaluator import ScoredReplies

_CONFIDENCE = 0.95


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


class Comparison(NamedTuple):
    """One metric. There is no `ratio` where the baseline's score can be zero or less."""

    system: float
    baseline: float
    difference: Interval
    ratio: Interval | None


def paired_bootstrap(
    system: ScoredReplies,
    baseline: ScoredReplies,
    metrics: Iterable[str] | None = None,
    *,
    unseen: bool = False,
    resamples: int = 1000,
) -> dict[str, Comparison]:
    """Percentile intervals for system - baseline and system / baseline, by resampling prompts.

    They cover the choice of prompts, not the luck of a training seed.
    """
    if system.prompts != baseline.prompts or not np.array_equal(system.seen, baseline.seen):
        raise InputError(
            "The two systems were not scored on the same prompts, so their scores cannot be "
            "compared. Generate both from the same data and limit, and use the same training data."
        )
    rows = system.rows(unseen=unseen)
    if (count := len(rows)) < 2:
        raise InputError(f"An interval needs at least 2 prompts, not {count}. Use more test data.")
    shared = [name for name in system.measures if name in baseline.measures]
    tails = [(1 - _CONFIDENCE) / 2, (1 + _CONFIDENCE) / 2]

    def interval(estimate: float, resampled: np.ndarray) -> Interval:
        return Interval(estimate, *np.quantile(resampled, tails).tolist())

    comparisons = {}
    for name in shared if metrics is None else metrics:
        if name not in shared:
            raise unknown("metric", name, shared)
        ours, theirs = (each.measures[name].counts_over(rows) for each in (system, baseline))
        our_draws, their_draws = _resampled_scores([ours, theirs], resamples)
        has_ratio = theirs.score > 0 and (their_draws > 0).all()
        comparisons[name] = Comparison(
            ours.score,
            theirs.score,
            interval(ours.score - theirs.score, our_draws - their_draws),
            interval(ours.score / theirs.score, our_draws / their_draws) if has_ratio else None,
        )
    return comparisons


def _resampled_scores(metrics: list[MetricCounts], resamples: int) -> np.ndarray:
    """A row of scores for each of `metrics`, all from the same draws of prompts."""
    random = np.random.default_rng(0)
    count = len(metrics[0].counts)
    scores = np.empty((len(metrics), resamples))
    for resample in range(resamples):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        scores[:, resample] = [each.score_of(times_drawn @ each.counts) for each in metrics]
    return scores
