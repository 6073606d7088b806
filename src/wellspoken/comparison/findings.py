"""What a comparison found, for the terminal, for JSON and for the page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, TypedDict

from wellspoken.comparison import word_counts
from wellspoken.comparison.judging import Judgment, leaves_out_seen, were_selected
from wellspoken.comparison.word_counts import TOOL_USE
from wellspoken.judges.base import FAULTS, Assessment
from wellspoken.judges.explanation import in_words, would_send
from wellspoken.judges.verdict import SendRate, having
from wellspoken.metrics.bootstrap import Comparison, paired_bootstrap
from wellspoken.metrics.evaluator import ScoredReplies, Scores
from wellspoken.metrics.labels import MEANINGS, figure, label

_SHOWN = ["dist_2", "commonest", "similarity", "chrf", "repeats", "echo", "length"]
_SHOWN += ["specificity", "relatedness", "informativeness", "perplexity", "in_character"]
_OWN_CHOICE = " This is no independent evidence: the same judge helped to choose replies."


class Cell(NamedTuple):
    score: str
    gap: str = ""  # The interval of the gap to the baseline.
    shift: int = 0  # 1 if the score is clearly above the baseline's, -1 if clearly below.
    direction: int = 0  # 1 if that is a gain, -1 if it is a loss.


class Row(NamedTuple):
    """One measure: a cell for each system, and then one for the people."""

    key: str
    label: str
    meaning: str
    cells: list[Cell]


class Summary(TypedDict):
    """The findings as plain JSON. Each outer dict of dicts is by the systems' names."""

    baseline: str
    would_send: dict[str, dict[str, float] | None]  # The `share`, `low` and `high`, if checked.
    human_would_send: dict[str, float] | None
    declined: dict[str, float | None]  # The share of replies. None where none has a confidence.
    preference: dict[str, dict[str, Any]]  # Wins, losses, ties, and the win rate with its interval.
    verdicts: dict[str, dict[str, Any]]  # The `outcome`, and the `text` that explains it.
    judge: str
    caveats: list[str]  # Where the judge is no independent evidence.
    judged_prompts: int
    faults: dict[str, dict[str, int]]
    human_faults: dict[str, int]
    not_checked: list[str]  # Faults that the judge could not look for.
    statistics: str
    unseen_only: bool
    scores: dict[str, Scores]
    human: Scores
    gaps: dict[str, dict[str, dict[str, Any]]]  # Each metric's `difference` and `ratio`.


@dataclass(frozen=True)
class Findings:
    """The first system is the baseline. `statistics` says what the word counts stand on."""

    systems: dict[str, ScoredReplies]
    human: ScoredReplies
    judged: Judgment
    statistics: str

    @property
    def baseline(self) -> str:
        return next(iter(self.systems))

    @property
    def unseen(self) -> bool:
        return leaves_out_seen(self.human)

    @cached_property
    def gaps(self) -> dict[str, dict[str, Comparison]]:
        """For each later system, the metrics that both it and the baseline have a score on."""
        baseline, *others = self.systems
        return {name: self._gaps(self.systems[name], self.systems[baseline]) for name in others}

    @cached_property
    def verdicts(self) -> dict[str, dict[str, Any]]:
        return {name: self._verdict(name) for name in self.gaps}

    @property
    def scope(self) -> str:
        count, seen = len(self.human.rows(unseen=self.unseen)), int(self.human.seen.sum())
        if not seen:
            return f"{count:,} prompts"
        if self.unseen:
            return f"{count:,} prompts, without {seen:,} that were seen in training"
        return f"{count:,} prompts, of which {seen:,} were seen in training"

    @property
    def headlines(self) -> list[str]:
        """For each system, how many of its replies could be sent, and how many it declined."""
        rates, people = self.judged.send_rates, self.judged.human_send_rate
        return [would_send(name, rates[name], people) + self._declined(name) for name in rates]

    @property
    def not_checked(self) -> list[str]:
        return [name for name in FAULTS if all(name in a.unchecked for a in self.judged.human)]

    def fault_rows(self) -> Iterator[Row]:
        """The per cent of replies with each fault."""
        judged = self.judged
        changes = {name: {c.name: c for c in judged.verdicts[name].changes} for name in self.gaps}
        for fault, meaning in FAULTS.items():
            ways = [0, *(changes[name][fault].direction for name in self.gaps), 0]
            sides = zip([*judged.assessments.values(), judged.human], ways, strict=True)
            cells = [Cell(f"{having(fault, s).mean():.1%}", "", way, -way) for s, way in sides]
            if fault in self.not_checked:
                cells = [Cell("not checked")] * len(cells)
            yield Row(fault, label(fault), meaning, cells)

    def metric_rows(self) -> Iterator[Row]:
        scores = {name: self._scores(scored) for name, scored in self.systems.items()}
        human = self._scores(self.human)
        for metric in (m for m in (*_SHOWN, *TOOL_USE) if any(m in s for s in scores.values())):
            cells = []
            for name, found in scores.items():
                cell = Cell(figure(metric, found.get(metric)))
                if gap := self.gaps.get(name, {}).get(metric):
                    ends = " to ".join(figure(metric, e, signed=True) for e in gap.difference[1:])
                    ways = word_counts.shift(gap), word_counts.direction(metric, gap)
                    cell = Cell(cell.score, ends, *ways)
                cells.append(cell)
            cells.append(Cell(figure(metric, human.get(metric))))
            yield Row(metric, label(metric), MEANINGS[metric], cells)

    def as_json(self) -> Summary:
        def intervals(gap: Comparison) -> dict[str, Any]:
            ratio = gap.ratio and gap.ratio._asdict()
            return {"difference": gap.difference._asdict(), "ratio": ratio}

        judged, human_rate = self.judged, self.judged.human_send_rate
        return {
            "would_send": {name: r and r._asdict() for name, r in judged.send_rates.items()},
            "human_would_send": human_rate and human_rate._asdict(),
            "declined": {
                name: fmean(each.declined for each in own) if were_selected(own) else None
                for name, own in judged.replies.items()
            },
            "baseline": self.baseline,
            "preference": {name: judged.verdicts[name].win_rate.as_json() for name in self.gaps},
            "verdicts": self.verdicts,
            "judge": judged.basis,
            "caveats": judged.caveats,
            "judged_prompts": len(judged.human),
            "faults": {name: _counts(each) for name, each in judged.assessments.items()},
            "human_faults": _counts(judged.human),
            "not_checked": self.not_checked,
            "statistics": self.statistics,
            "unseen_only": self.unseen,
            "scores": {name: self._scores(scored) for name, scored in self.systems.items()},
            "human": self._scores(self.human),
            "gaps": {
                name: {metric: intervals(gap) for metric, gap in gaps.items()}
                for name, gaps in self.gaps.items()
            },
        }

    def _verdict(self, name: str) -> dict[str, Any]:
        judged, gaps = self.judged, self.gaps[name]
        verdict = in_words(judged.verdicts[name])
        both = [*judged.replies[self.baseline], *judged.replies[name]]
        if judged.is_built_in and were_selected(both):
            verdict["text"] += _OWN_CHOICE
        warnings = word_counts.cheap_variety(gaps, self._scores(self.human))
        return verdict | {"word_counts": word_counts.summary(gaps), "warnings": warnings}

    def _declined(self, name: str) -> str:
        replies, found = self.judged.replies[name], self.judged.assessments[name]
        if not were_selected(replies):
            return ""
        rows = [row for row, each in enumerate(replies) if not each.declined]
        if not (count := len(replies) - len(rows)):
            return " It declined none."
        text = f" It declined {count / len(replies):.0%} ({count:,} of {len(replies):,}), whose "
        text += "best drafts are judged all the same."
        rest = SendRate.of([replies[row] for row in rows], [found[row] for row in rows])
        return text + (f" Of the rest, the judge would send {rest}." if rest else "")

    def _gaps(self, system: ScoredReplies, baseline: ScoredReplies) -> dict[str, Comparison]:
        gaps = paired_bootstrap(system, baseline, unseen=self.unseen)
        if system.tool_use and baseline.tool_use:
            gaps |= paired_bootstrap(
                system.tool_use, baseline.tool_use, TOOL_USE, unseen=self.unseen
            )
        # An interval's ends are not numbers where a system has no score.
        return {
            metric: gap for metric, gap in gaps.items() if gap.difference.low <= gap.difference.high
        }

    def _scores(self, scored: ScoredReplies) -> Scores:
        return scored.scores(unseen=self.unseen)


def _counts(assessments: list[Assessment]) -> dict[str, int]:
    return {fault: int(having(fault, assessments).sum()) for fault in FAULTS}
