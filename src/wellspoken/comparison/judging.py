"""The judge's view of several systems' replies to the same prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from wellspoken.comparison.preference import FaultChange, Preference
from wellspoken.data import ReadOptions
from wellspoken.data.system_text import read_system_text
from wellspoken.errors import InputError
from wellspoken.evaluation.judge import FAULTS, Assessment, LocalJudge
from wellspoken.evaluation.judge.asked import AskedJudge
from wellspoken.generation.queries import spread_order
from wellspoken.generation.reply import Reply
from wellspoken.generation.systems import Location, ServerOptions, find_system
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.terminal import note

# More would narrow the interval, which is then about 3 points either way, by little.
_MOST_PROMPTS = 1000


def asked_judge(
    model: Location | None,
    criteria: str | Path | None,
    server: ServerOptions | None,
    read_options: ReadOptions | None,
) -> AskedJudge | None:
    """The judge that `--judge-model` and `--criteria` name, checked before any long work."""
    if model is None:
        if criteria is not None:
            raise InputError("--criteria is for a chat model to judge by. Add --judge-model.")
        return None
    system = find_system(model, server)
    if isinstance(system, StoredReplies):
        raise InputError(f"{model} is a replies file. Give --judge-model a chat model or a URL.")
    return AskedJudge(system, read_system_text(criteria, "--criteria"), read_options)


@dataclass(frozen=True)
class Judged:
    """Every list has an entry for each judged prompt. The first system is the baseline."""

    replies: dict[str, list[Reply]]
    assessments: dict[str, list[Assessment]]
    human: list[Assessment]
    outcomes: dict[str, list[int | None]]  # For each later system: see `Preference.of`.
    basis: str
    is_local: bool  # The local judge picked the winners.

    @classmethod
    def of(
        cls, replies: Mapping[str, Sequence[Reply]], local: LocalJudge, asked: AskedJudge | None
    ) -> Self:
        """`asked` picks the winners if it is given. Faults always come from `local`."""
        baseline, *others = replies
        rows = sorted(spread_order([each.query for each in replies[baseline]])[:_MOST_PROMPTS])
        if len(rows) < len(replies[baseline]):
            note(f"Judging {len(rows):,} of the prompts, spread over the conversations.")
        chosen = {name: [each[row] for row in rows] for name, each in replies.items()}
        assessed = {name: local.assess(each) for name, each in chosen.items()}
        human = local.assess([each.as_reference() for each in chosen[baseline]])

        def outcomes(name: str) -> list[int | None]:
            if asked:
                return asked.prefer(chosen[baseline], chosen[name])
            return list(map(local.prefer, assessed[baseline], assessed[name]))

        basis = local.basis
        if asked:
            roles = f"{asked.model.name} picked the winners; the local judge found the faults."
            basis = f"{roles} {basis}"
        return cls(
            chosen, assessed, human, {name: outcomes(name) for name in others}, basis, not asked
        )

    @property
    def baseline(self) -> str:
        return next(iter(self.replies))

    def preference(self, name: str) -> Preference:
        return Preference.of(
            self.outcomes[name], [each.conversation for each in self.replies[name]]
        )

    def fault_changes(self, name: str) -> list[FaultChange]:
        sides = self.assessments[self.baseline], self.assessments[name]
        return [FaultChange.of(fault, *(having(fault, side) for side in sides)) for fault in FAULTS]

    def gains(self, name: str) -> np.ndarray:
        """For each prompt, how far the system's quality is above the baseline's."""
        pairs = zip(self.assessments[self.baseline], self.assessments[name], strict=True)
        return np.array([ours.quality - theirs.quality for theirs, ours in pairs])


def having(fault: str, assessments: Sequence[Assessment]) -> np.ndarray:
    """Whether each reply has the fault."""
    return np.array([any(each.name == fault for each in one.faults) for one in assessments], bool)
