"""The judges' view of several systems' replies to the same prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wellspoken.generation.queries import spread_order
from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Assessment, Judge
from wellspoken.judges.verdict import Verdict
from wellspoken.terminal import note

# More would narrow the interval, which is then about 3 points either way, by little.
_MOST_PROMPTS = 1000


@dataclass(frozen=True)
class Judgment:
    """Every list has an entry for each judged prompt. The first system is the baseline."""

    replies: dict[str, list[Reply]]
    assessments: dict[str, list[Assessment]]
    human: list[Assessment]
    verdicts: dict[str, Verdict]  # Of each later system.
    basis: str

    @classmethod
    def of(
        cls,
        replies: Mapping[str, Sequence[Reply]],
        with_calls: Mapping[str, Sequence[Reply]],
        local: Judge,
        judge: Judge,
    ) -> Self:
        """`judge` picks the winners, and `local` finds the faults. They may be the same."""
        baseline, *others = replies
        rows = sorted(spread_order([each.query for each in replies[baseline]])[:_MOST_PROMPTS])
        if len(rows) < len(replies[baseline]):
            note(f"Judging {len(rows):,} of the prompts, spread over the conversations.")
        chosen = {name: [each[row] for row in rows] for name, each in replies.items()}
        assessed = {name: local.assess(each) for name, each in chosen.items()}
        human = local.assess([each.as_reference() for each in chosen[baseline]])
        sides = {name: list(zip(chosen[name], assessed[name], strict=True)) for name in chosen}
        verdicts = {
            name: Verdict.of(
                judge, sides[baseline], sides[name], (with_calls[baseline], with_calls[name])
            )
            for name in others
        }
        basis = " ".join(dict.fromkeys([judge.basis, local.basis]))
        return cls(chosen, assessed, human, verdicts, basis)

    @property
    def baseline(self) -> str:
        return next(iter(self.replies))

    def gains(self, name: str) -> np.ndarray:
        """For each prompt, how far the system's quality is above the baseline's."""
        pairs = zip(self.assessments[self.baseline], self.assessments[name], strict=True)
        return np.array([ours.quality - theirs.quality for theirs, ours in pairs])
