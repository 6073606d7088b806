"""Replies that are empty, or that stop before they are finished."""

from wellspoken.generation.reply import Reply
from wellspoken.judges.faults.repeats import length
from wellspoken.text.words import located_words

_WORDS_QUOTED = 6
_SHORTEST_CUT = 5
# No English sentence ends with one of these.
_DANGLING = frozenset({"a", "an", "the", "and", "or", "but", "because", "your", "my", "our", "if"})


def is_empty(reply: Reply) -> bool:
    """Whether the reply has nothing but spaces and stops. An emoji or a tool call is something."""
    return not reply.tool_calls and not reply.reply.strip(" \t\r\n\u00a0\u200b\u3000.,…。，、")


def find_cut(reply: Reply) -> str | None:
    """The last words of a reply that was cut off: known from its sampler, or else guessed."""
    text = reply.reply.rstrip()
    words = located_words(text)
    cut = reply.cut_off
    if cut is None and length([word.text for word in words]) >= _SHORTEST_CUT:
        cut = text.endswith((",", "，", "、")) or text[words[-1].start :] in _DANGLING
    if not cut:
        return None
    return text[words[-_WORDS_QUOTED:][0].start :] if words else text
