"""Replies that people really gave, but at another point.

Each reply is so the better one in its own place and the worse one elsewhere. Only reading the
context tells them apart: no length and no stock phrase does.
"""

from collections.abc import Sequence
from random import Random

from wellspoken.data import Pair
from wellspoken.evaluation.overlap import wording
from wellspoken.generation.reply import Reply

_PARROTED, _SAID_BEFORE = 0.15, 0.35  # Shares of the swaps. The rest are from any conversation.
_RECENT_REPLIES, _DRAWS = 4, 6


def swapped(reply: Reply, pairs: Sequence[Pair], random: Random) -> str | None:
    """Other words for the place of `reply.reference`.

    None if the same ones are drawn: drawing again would favour what people say often.
    """
    spoken = [message for message in reply.messages if message.is_spoken]
    heard = [message.content for message in spoken if message.role == "user"]
    said = [message.content for message in spoken if message.role == "assistant"]
    kind = random.random()
    if heard and kind < _PARROTED:
        other = heard[-1]
    elif said and kind < _PARROTED + _SAID_BEFORE:
        other = random.choice(said[-_RECENT_REPLIES:])
    else:
        drawn = (pair.reply for pair in random.choices(pairs, k=_DRAWS))
        other = min(drawn, key=lambda text: abs(len(text) - len(reply.reference)))
    return other if other and wording(other) != wording(reply.reference) else None
