"""Scores for a system's replies, intervals between two systems, and a look at a corpus."""

from wellspoken.evaluation.bootstrap import Comparison, Interval, paired_bootstrap
from wellspoken.evaluation.evaluator import DEFAULT_SIMILARITY_MODEL, Evaluator, score_replies
from wellspoken.evaluation.inspection import inspect
from wellspoken.evaluation.scored import ScoredReplies, Scores

__all__ = [
    "DEFAULT_SIMILARITY_MODEL",
    "Comparison",
    "Evaluator",
    "Interval",
    "ScoredReplies",
    "Scores",
    "inspect",
    "paired_bootstrap",
    "score_replies",
]
