"""Scores for a system's replies, intervals between two systems, and a look at a corpus."""

from wellspoken.evaluation.bootstrap import Comparison, Interval, paired_bootstrap
from wellspoken.evaluation.evaluator import DEFAULT_SIMILARITY_MODEL, Evaluator, score_replies
from wellspoken.evaluation.inspection import inspect
from wellspoken.evaluation.replies_file import read_replies
from wellspoken.evaluation.scored import ScoredReplies, Scores
from wellspoken.evaluation.sources import evaluate

__all__ = [
    "DEFAULT_SIMILARITY_MODEL",
    "Comparison",
    "Evaluator",
    "Interval",
    "ScoredReplies",
    "Scores",
    "evaluate",
    "inspect",
    "paired_bootstrap",
    "read_replies",
    "score_replies",
]
