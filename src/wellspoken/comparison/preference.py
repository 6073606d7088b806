"""Wins and losses, and counts of faults, with what chance could make of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.stats import binomtest, norm

_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Preference:
    """A system against the baseline. `low` and `high` bound its share of the decided pairs."""

    wins: int
    losses: int
    ties: int
    unreadable: int
    low: float
    high: float

    @classmethod
    def of(cls, outcomes: Sequence[int | None], conversations: Sequence[int | None]) -> Self:
        """`outcomes` has 1 for a win, -1 for a loss, 0 for a tie and None for no verdict."""
        decided = [row for row, outcome in enumerate(outcomes) if outcome]
        won = np.array([outcomes[row] == 1 for row in decided])
        interval = (
            _interval(won, [conversations[row] or 0 for row in decided]) if decided else (0, 1)
        )
        wins, losses, ties, unreadable = map(outcomes.count, (1, -1, 0, None))
        return cls(wins, losses, ties, unreadable, *map(float, interval))

    @property
    def win_rate(self) -> float | None:
        decided = self.wins + self.losses
        return self.wins / decided if decided else None

    def direction(self, margin: float = 0.0) -> int:
        """1 if the interval is above one half by `margin`, -1 if it is as far below, and else 0."""
        return (self.low > 0.5 + margin) - (self.high < 0.5 - margin)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"win_rate": self.win_rate}


def _interval(won: np.ndarray, conversations: Sequence[int]) -> tuple[float, float]:
    """Wilson's interval, widened as far as the pairs of one conversation go the same way."""
    share, count = won.mean(), len(won)
    groups = np.unique(conversations, return_inverse=True)[1]
    if 0 < share < 1:
        clustered = np.square(np.bincount(groups, won - share)).sum()
        effective = count / max(clustered / (count * share * (1 - share)), 1)
    else:
        effective = groups.max() + 1  # With no spread to go by, each conversation counts once.
    z = norm.ppf((1 + _CONFIDENCE) / 2)
    centre = share + z**2 / (2 * effective)
    reach = z * sqrt(share * (1 - share) / effective + z**2 / (4 * effective**2))
    scale = 1 + z**2 / effective
    return max((centre - reach) / scale, 0), min((centre + reach) / scale, 1)


class FaultChange(NamedTuple):
    """How many replies have one fault. `direction` is 1 if that clearly rose, -1 if it fell."""

    name: str
    baseline: int
    system: int
    total: int
    direction: int

    @classmethod
    def of(cls, name: str, baseline: np.ndarray, system: np.ndarray) -> "FaultChange":
        """From whether each reply has it, by a one-sided sign test on the prompts that differ."""
        gained, lost = int((system & ~baseline).sum()), int((baseline & ~system).sum())
        is_clear = gained != lost and (
            binomtest(max(gained, lost), gained + lost, alternative="greater").pvalue
            < 1 - _CONFIDENCE
        )
        direction = int(np.sign(gained - lost)) if is_clear else 0
        return cls(name, int(baseline.sum()), int(system.sum()), len(system), direction)
