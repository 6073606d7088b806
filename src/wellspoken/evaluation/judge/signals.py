"""The few numbers from which a reply's quality is blended."""

from collections.abc import Sequence
from math import tanh
from typing import NamedTuple

import numpy as np

from wellspoken.attributes.text import content_words
from wellspoken.evaluation.judge.repeats import copied_share
from wellspoken.evaluation.judge.spans import plain_words
from wellspoken.generation.reply import Reply

_RECENT_MESSAGES = 4
_IDLE_GAIN = 0.5  # Nats a token. A sentence that gains less could follow any conversation.


class Signals(NamedTuple):
    """Each lies between -1 and 1, higher is better, and 0 is "nothing to say".

    All of them level off, so that no single one can be pushed far enough to outweigh the rest.
    """

    expected: float = 0.0  # A language model finds the reply likelier after this context.
    on_topic: float = 0.0  # It is about the same thing as the last message.
    matches: float = 0.0  # It is the kind of reply that people gave in such a context.
    unpadded: float = 0.0  # Less the share of it that lies in idle further sentences.
    varied: float = 0.0  # Less the share of its content words that it has used already.
    original: float = 0.0  # Less the share of it that is copied from a recent message.


def word_signals(reply: Reply) -> Signals:
    """The signals that need no model."""
    words, content = plain_words(reply.reply), content_words(reply.reply)
    recent = reply.context[-_RECENT_MESSAGES:]
    copied = max((copied_share(words, plain_words(said)) for said in recent), default=0.0)
    repeated = 1 - len(set(content)) / len(content) if content else 0.0
    return Signals(varied=-min(repeated, 0.3), original=-copied)


def with_models(
    signals: Signals, gains: Sequence[np.ndarray], cosine: float, log_odds: float
) -> Signals:
    """Add what the models found. `gains` has each sentence's PMI in nats, as [tokens]."""
    tokens = sum(map(len, gains))
    further = sorted(gains, key=np.sum)[:-1]
    # A sum would favour long replies and a mean short ones; the root treats both alike.
    evidence = float(sum(map(np.sum, gains))) / tokens**0.5
    return signals._replace(
        expected=tanh(evidence / 5),
        on_topic=min(max(cosine, 0.0), 0.5),
        matches=tanh(log_odds / 4),
        unpadded=-sum(len(each) for each in further if each.mean() < _IDLE_GAIN) / tokens,
    )
