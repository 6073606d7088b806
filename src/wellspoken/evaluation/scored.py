"""One system's replies with all that the metrics noted about them."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from wellspoken.evaluation.counts import Measure, MetricCounts
from wellspoken.generation.reply import Reply

# None marks a score that does not exist, such as any score over no replies.
Scores = dict[str, float | None]


@dataclass(frozen=True)
class ScoredReplies:
    """`seen` is True where the last turn and the reference occur together in training.

    `replies` are those whose reference is spoken. `tool_use` has all of them, if tools take part.
    """

    replies: tuple[Reply, ...]
    seen: np.ndarray
    measures: dict[str, Measure]
    tool_use: "ScoredReplies | None" = None

    def scores(self, *, unseen: bool = False) -> Scores:
        """The number of replies and every metric, over all replies or only the `unseen` ones."""
        rows = self.rows(unseen=unseen)
        scores: Scores = {"replies": len(rows)} | dict.fromkeys(self.measures)
        for name, measure in self.measures.items():
            if len(rows) and isfinite(score := measure.counts_over(rows).score):
                scores[name] = score
        calls = self.tool_use.scores(unseen=unseen) if self.tool_use else {}
        return scores | {name: score for name, score in calls.items() if name not in scores}

    def per_reply(self, metric: str) -> np.ndarray:
        """Each reply's score if it stood alone. Only metrics that are means average to `scores`."""
        measure = self.measures[metric]
        return np.array([measure.counts_over(row).score for row in self.rows()[:, None]])

    def counts_over(self, metric: str, *, unseen: bool = False) -> MetricCounts:
        return self.measures[metric].counts_over(self.rows(unseen=unseen))

    def rows(self, *, unseen: bool = False) -> np.ndarray:
        return np.flatnonzero(~self.seen) if unseen else np.arange(len(self.replies))

    @property
    def prompts(self) -> list[tuple[tuple[str, ...], str]]:
        """Each reply's context and reference."""
        return [(tuple(reply.context), reply.reference) for reply in self.replies]
