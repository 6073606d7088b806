"""Bounds what the judge learns from, so that a huge corpus takes no longer than a large one."""

import random
from collections.abc import Sequence
from dataclasses import replace

from wellspoken.data import Conversation

_LONGEST_CHAT = 200  # Messages. An export of a chat app can be one endless conversation.
_LONGEST_MESSAGE = 4000  # Characters.
_CHARACTERS_A_WORD = 5  # Counting spaces would not do for Chinese.
_LEAST_WORDS_A_MESSAGE = 8  # A short message still costs something to read.


def sample_chats(conversations: Sequence[Conversation], words: int) -> list[Conversation]:
    """About `words` words of chats, drawn at random. A smaller sample opens a larger one."""
    pieces = [
        (chat, start)
        for chat in conversations
        for start in range(0, len(chat.turns), _LONGEST_CHAT)
    ]
    random.Random(0).shuffle(pieces)
    sample = []
    for chat, start in pieces:
        if words <= 0:
            break
        turns = tuple(
            replace(message, content=message.content[:_LONGEST_MESSAGE])
            for message in chat.turns[start : start + _LONGEST_CHAT]
        )
        sample.append(replace(chat, turns=turns))
        words -= sum(
            max(_LEAST_WORDS_A_MESSAGE, len(m.content) // _CHARACTERS_A_WORD) for m in turns
        )
    return sample
