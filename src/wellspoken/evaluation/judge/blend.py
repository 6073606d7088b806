"""From a reply's signals and faults to one quality."""

from collections.abc import Iterable
from math import exp, prod
from typing import NamedTuple

from wellspoken.evaluation.judge.faults import Assessment, Fault
from wellspoken.evaluation.judge.signals import Signals

# Fitted to people's ratings by benchmarks/judge/ratings.py.
WEIGHTS = Signals(expected=2.0, on_topic=1.5, matches=0.8, unpadded=0.3, varied=2.0, original=1.5)
_OFFSET = -0.5  # Puts a reply with no signal at all a little below the middle.

# The share of its quality that a reply keeps with each fault. Chosen, not fitted.
_KEPT = {
    "invented": 0.6,
    "leaked": 0.4,
    "loops": 0.4,
    "parrots": 0.25,
    "wrong_speaker": 0.4,
    "ignores": 1.0,  # It names a low quality, rather than lowering it.
    "empty": 0.0,
    "cut_off": 0.7,
}


class Reading(NamedTuple):
    """All that the judge found in one reply, before it is weighed."""

    signals: Signals = Signals()
    faults: tuple[Fault, ...] = ()

    def assessment(self, weights: Signals = WEIGHTS) -> Assessment:
        log_odds = _OFFSET + sum(w * s for w, s in zip(weights, self.signals, strict=True))
        # Rounding hides the last bits, which vary with the batch that a reply was read in.
        quality = round(_kept(self.faults) / (1 + exp(-log_odds)), 4)
        return Assessment(quality, self.faults)


def ignores(signals: Signals) -> bool:
    """Whether no model sees any tie between the reply and its context."""
    return signals.expected < 0.05 and signals.on_topic < 0.2 and signals.matches <= 0


def _kept(faults: Iterable[Fault]) -> float:
    return prod(_KEPT[name] for name in sorted({fault.name for fault in faults}))
