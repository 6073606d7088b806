"""From a reply's signals and faults to one quality."""

from collections.abc import Iterable
from math import exp, prod, tanh
from typing import NamedTuple

import numpy as np

from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Assessment, Fault
from wellspoken.judges.faults.repeats import copied_share
from wellspoken.text.words import content_words, plain_words

_RECENT_MESSAGES = 20
_MIDDLING = 0.25  # Between what another chat's reply gains from a context and what its own does.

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


class Signals(NamedTuple):
    """Higher is better, and 0 says nothing either way.

    All of them level off, so that no single one can be pushed far enough to outweigh the rest.
    """

    expected: float = 0.0  # A language model finds the reply likelier after this context.
    varied: float = 0.0  # Less the share of its content words that it has used already.
    original: float = 0.0  # Less the share of it that is copied from a recent message.
    on_topic: float = 0.0  # It is about the same thing as the last message.
    usual: float = 0.0  # It is the kind of reply that people gave in such a context.

    @property
    def shows_no_link(self) -> bool:
        """Whether none of the models sees a link between the reply and its context."""
        return self.expected < -0.2 and self.on_topic < 0.2 and self.usual <= 0


def word_signals(reply: Reply) -> Signals:
    """The signals that need no model."""
    words, content = plain_words(reply.reply), content_words(reply.reply)
    recent = reply.context[-_RECENT_MESSAGES:]
    copied = max((copied_share(words, plain_words(said)) for said in recent), default=0.0)
    repeated = 1 - len(set(content)) / len(content) if content else 0.0
    return Signals(varied=-min(repeated, 0.3), original=-copied)


def with_models(signals: Signals, gains: np.ndarray, cosine: float, log_odds: float) -> Signals:
    """Add what the models found. `gains` is the PMI of the reply's [tokens], in nats."""
    # A sum would favour long replies and a mean short ones; the root treats both alike.
    evidence = float(gains.sum()) / len(gains) ** 0.5
    return signals._replace(
        expected=tanh(evidence / 5) - _MIDDLING,
        on_topic=min(max(cosine, 0.0), 0.5),
        usual=tanh(log_odds / 4),
    )


# benchmarks/judge/ratings.py fits the first three to people's ratings. The last two are set by
# hand: they help most in a user's own domain, of which the rated sets know nothing.
WEIGHTS = Signals(expected=3.96, varied=3.01, original=0.7, on_topic=0.7, usual=1.0)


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
