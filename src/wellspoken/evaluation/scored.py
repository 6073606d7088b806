"""One system's replies with all that the metrics noted about them."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from wellspoken.evaluation.tally import Measure, Tally
from wellspoken.generation.reply import Reply

# None marks a score that does not exist, such as any score over no replies.
Scores = dict[str, float | None]


@dataclass(frozen=True)
class ScoredReplies:
    """`seen` is True where the last turn and the reference occur together in training."""

    replies: tuple[Reply, ...]
    seen: np.ndarray
    measures: dict[str, Measure]

    def scores(self, *, unseen: bool = False) -> Scores:
        """The number of replies and every metric, over all replies or only the `unseen` ones."""
        rows = self.rows(unseen=unseen)
        scores: Scores = {"replies": len(rows)} | dict.fromkeys(self.measures)
        for name, measure in self.measures.items():
            if len(rows) and isfinite(score := measure.tally(rows).score):
                scores[name] = score
        return scores

    def per_reply(self, metric: str) -> np.ndarray:
        """Each reply's score if it stood alone. Only metrics that are means average to `scores`."""
        measure = self.measures[metric]
        return np.array([measure.tally(row).score for row in self.rows()[:, None]])

    def tally(self, metric: str, *, unseen: bool = False) -> Tally:
        return self.measures[metric].tally(self.rows(unseen=unseen))

    def rows(self, *, unseen: bool = False) -> np.ndarray:
        return np.flatnonzero(~self.seen) if unseen else np.arange(len(self.replies))

    @property
    def prompts(self) -> list[tuple[tuple[str, ...], str]]:
        """Each reply's context and reference."""
        return [(tuple(reply.context), reply.reference) for reply in self.replies]
