"""When two exchanges count as the same one."""

import json
from collections.abc import Iterable, Sequence

from wellspoken.data.conversation import Conversation, Message, pairs_of
from wellspoken.text.words import words


def pair_key(context: Sequence[str], reply: Message) -> tuple[str, str]:
    """The last turn and the reply, ignoring case and punctuation."""
    calls = (json.dumps(call["function"], sort_keys=True) for call in reply.tool_calls)
    return wording(context[-1]) if context else "", wording(reply.content) or " ".join(calls)


def pair_keys(
    conversations: Iterable[Conversation], with_calls: bool = False
) -> list[tuple[str, str]]:
    pairs = pairs_of(conversations, with_calls=with_calls)
    return [pair_key(pair.exchange.context, pair.message) for pair in pairs]


def wording(text: str) -> str:
    """`text` without case and punctuation, unless it is nothing else, like an emoji."""
    return " ".join(words(text)) or text.strip()
