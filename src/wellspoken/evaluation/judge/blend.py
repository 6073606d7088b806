"""From a reply's signals and faults to one quality."""

from collections.abc import Iterable
from math import exp, prod
from typing import NamedTuple

from wellspoken.evaluation.judge.faults import Assessment, Fault
from wellspoken.evaluation.judge.signals import Signals

# benchmarks/judge/ratings.py fits the first three to people's ratings. The last two are set by
# hand: they help most in a user's own domain, of which the rated sets know nothing.
WEIGHTS = Signals(expected=3.96, varied=3.01, original=0.7, on_topic=0.7, usual=1.0)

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
        """The logistic function of the weighted signals, lowered by each kind of fault."""
        log_odds = sum(w * s for w, s in zip(weights, self.signals, strict=True))
        # Rounding hides the last bits, which vary with the batch that a reply was read in.
        quality = round(_kept(self.faults) / (1 + exp(-log_odds)), 4)
        return Assessment(quality, self.faults)


def _kept(faults: Iterable[Fault]) -> float:
    return prod(_KEPT[name] for name in sorted({fault.name for fault in faults}))
