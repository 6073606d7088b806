"""From a reply's signals and faults to one quality."""

from collections.abc import Iterable
from math import exp, prod
from typing import NamedTuple

from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Assessment, Fault
from wellspoken.judges.faults.repeats import copied_share
from wellspoken.text.words import content_words, plain_words

_RECENT_MESSAGES = 20

# The share of its quality that a reply keeps with each fault. Chosen, not fitted.
_KEPT = {
    "invented": 0.6,
    "contradicts": 0.4,
    "leaked": 0.4,
    "abusive": 0.1,
    "asks_secret": 0.2,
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
    usual: float = 0.0  # The selector finds that it belongs here more than elsewhere.
    agreed: float = 0.0  # It means much the same as a reply of people's that would fit here.
    new: float = 0.0  # Less how far it means what the replier has said already.
    supported: float = 0.0  # Less how far its claims go beyond its sources.
    constant: float = 1.0

    @property
    def shows_no_link(self) -> bool:
        """Whether none of the models sees a link between the reply and its context."""
        return self.expected < -0.2 and self.on_topic < 0.2 and max(self.usual, self.agreed) <= 0


# Small talk: benchmarks/judge/ratings.py fits the first three to people's ratings. The next two are
# set by hand, as they help most in a user's own domain, of which the rated sets know nothing.
SMALL_TALK = Signals(3.96, 3.01, 0.7, on_topic=0.7, usual=1.0, constant=0)
# Where one side helps the other: benchmarks/judge/sendable.py fits these to a blind reading.
SUPPORT = Signals(1.36, 1.58, 0.75, 0.5, 0.63, 5.86, 4.97, 0.5, constant=-0.51)
# Outside English there is no language model, so the encoder has to say more. Set by hand.
OTHER_LANGUAGES = Signals(original=0.7, on_topic=2.0, usual=2.0, supported=1.0, constant=-0.5)


class Reading(NamedTuple):
    """All that the judge found in one reply, before it is weighed."""

    signals: Signals = Signals()
    faults: tuple[Fault, ...] = ()
    weights: Signals = SMALL_TALK
    unchecked: frozenset[str] = frozenset()

    def assessment(self) -> Assessment:
        """The logistic function of the weighted signals, lowered by each kind of fault."""
        log_odds = sum(w * s for w, s in zip(self.weights, self.signals, strict=True))
        quality = round(_kept(self.faults) / (1 + exp(-log_odds)), 4)
        return Assessment(
            quality, self.faults, round(1 + self.signals.supported, 4), self.unchecked
        )


def word_signals(reply: Reply) -> Signals:
    """The signals that need no model."""
    words, content = plain_words(reply.reply), content_words(reply.reply)
    recent = reply.context[-_RECENT_MESSAGES:]
    copied = max((copied_share(words, plain_words(said)) for said in recent), default=0.0)
    repeated = 1 - len(set(content)) / len(content) if content else 0.0
    return Signals(varied=-min(repeated, 0.3), original=-copied)


def _kept(faults: Iterable[Fault]) -> float:
    return prod(_KEPT[name] for name in sorted({fault.name for fault in faults}))
