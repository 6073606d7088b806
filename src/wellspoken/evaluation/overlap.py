"""When two exchanges count as the same one."""

from collections.abc import Iterable, Sequence

from wellspoken.attributes import words
from wellspoken.data.conversation import Conversation


def pair_key(context: Sequence[str], reply: str) -> tuple[str, str]:
    """The last turn and the reply, ignoring case and punctuation."""
    return wording(context[-1]) if context else "", wording(reply)


def pair_keys(conversations: Iterable[Conversation]) -> list[tuple[str, str]]:
    return [pair_key(*pair.exchange) for chat in conversations for pair in chat.pairs()]


def wording(text: str) -> str:
    """`text` without case and punctuation, unless it is nothing else, like an emoji."""
    return " ".join(words(text)) or text.strip()
