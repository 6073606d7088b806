"""What a comparison found, for the terminal, for JSON and for the page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from wellspoken.comparison.verdict import direction, verdict
from wellspoken.evaluation import Comparison, ScoredReplies, Scores, paired_bootstrap
from wellspoken.evaluation.labels import figure, label

_SHOWN = ["dist_2", "commonest", "similarity", "chrf", "repeats", "echo", "length"]
_SHOWN += ["specificity", "relatedness", "informativeness", "perplexity", "in_character"]


class Cell(NamedTuple):
    score: str
    gap: str = ""
    direction: int = 0


@dataclass(frozen=True)
class Findings:
    """The first system is the baseline."""

    systems: dict[str, ScoredReplies]
    human: ScoredReplies

    @property
    def baseline(self) -> str:
        return next(iter(self.systems))

    @property
    def unseen(self) -> bool:
        """Pairs seen in training are left out, as they can be memorised, unless that is most."""
        return 2 <= len(self.human.rows(unseen=True)) >= len(self.human.replies) / 5

    @cached_property
    def gaps(self) -> dict[str, dict[str, Comparison]]:
        baseline, *others = self.systems
        return {
            name: paired_bootstrap(self.systems[name], self.systems[baseline], unseen=self.unseen)
            for name in others
        }

    @cached_property
    def verdicts(self) -> dict[str, dict[str, Any]]:
        return {name: verdict(gaps, self._scores(self.human)) for name, gaps in self.gaps.items()}

    @property
    def scope(self) -> str:
        count, seen = len(self.human.rows(unseen=self.unseen)), int(self.human.seen.sum())
        if not seen:
            return f"{count:,} prompts"
        if self.unseen:
            return f"{count:,} prompts, without {seen:,} that were seen in training"
        return f"{count:,} prompts, of which {seen:,} were seen in training"

    def table(self) -> Iterator[tuple[str, list[Cell]]]:
        """A row for each metric: the systems, each with its gap to the baseline, then people."""
        scores = {name: self._scores(scored) for name, scored in self.systems.items()}
        human = self._scores(self.human)
        for metric in (name for name in _SHOWN if name in scores[self.baseline]):
            cells = [Cell(figure(metric, scores[self.baseline][metric]))]
            for name, gaps in self.gaps.items():
                ends = (figure(metric, end, signed=True) for end in gaps[metric].difference[1:])
                score = figure(metric, scores[name][metric])
                cells.append(Cell(score, " to ".join(ends), direction(metric, gaps[metric])))
            yield label(metric), [*cells, Cell(figure(metric, human.get(metric)))]

    def as_json(self) -> dict[str, Any]:
        def intervals(gap: Comparison) -> dict[str, Any]:
            ratio = gap.ratio and gap.ratio._asdict()
            return {"difference": gap.difference._asdict(), "ratio": ratio}

        return {
            "baseline": self.baseline,
            "unseen_only": self.unseen,
            "scores": {name: self._scores(scored) for name, scored in self.systems.items()},
            "human": self._scores(self.human),
            "gaps": {
                name: {
                    metric: intervals(gap)
                    for metric, gap in gaps.items()
                    if gap.difference.low <= gap.difference.high  # Not so where one has no score.
                }
                for name, gaps in self.gaps.items()
            },
            "verdicts": self.verdicts,
        }

    def _scores(self, scored: ScoredReplies) -> Scores:
        return scored.scores(unseen=self.unseen)
