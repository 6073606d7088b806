"""The few numbers from which a reply's quality is blended."""

from math import tanh
from typing import NamedTuple

import numpy as np

from wellspoken.attributes.text import content_words
from wellspoken.evaluation.judge.repeats import copied_share
from wellspoken.evaluation.judge.spans import plain_words
from wellspoken.generation.reply import Reply

_RECENT_MESSAGES = 20
_MIDDLING = 0.25  # Between what another chat's reply gains from a context and what its own does.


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
