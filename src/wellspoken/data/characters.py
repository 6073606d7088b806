"""One model for a cast. A line of system text says who replies, so any server can pass it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.names import name_key
from wellspoken.errors import unknown

_OPENING, _END, _BREAK = "You are ", ".", "\n\n"


def character_line(name: str) -> str:
    return f"{_OPENING}{name}{_END}"


def as_character(name: str, messages: Sequence[Message]) -> tuple[Message, ...]:
    """The messages, with the line that makes `name` reply at the end of their system text."""
    if not messages or messages[0].role != "system":
        return Message("system", character_line(name)), *messages
    own, *rest = messages
    return replace(own, content=f"{own.content}{_BREAK}{character_line(name)}"), *rest


def without_character(messages: Sequence[Message]) -> list[Message]:
    """The messages, less any line that asks for a character."""
    if not character_asked(messages):
        return list(messages)
    rest = messages[0].content.rpartition(_BREAK)[0]
    return [*([replace(messages[0], content=rest)] if rest else []), *messages[1:]]


def recast(name: str, messages: Sequence[Message]) -> tuple[Message, ...]:
    """The messages, with `name` in place of any character that they ask for."""
    return as_character(name, without_character(messages))


def character_asked(messages: Sequence[Message]) -> str | None:
    """Whom the system text ends by naming. That may be nobody's name, as in "You are kind."."""
    if not messages or messages[0].role != "system":
        return None
    line = messages[0].content.rpartition(_BREAK)[2]
    is_such = line.startswith(_OPENING) and line.endswith(_END)
    return line.removeprefix(_OPENING).removesuffix(_END) if is_such else None


def character_key(messages: Sequence[Message]) -> str:
    """The same for all spellings of the character asked for, and empty if there is none."""
    return name_key(character_asked(messages) or "")


def part_of(conversation: Conversation) -> str | None:
    """The character, if this is one speaker's copy of a scene."""
    if not (name := character_asked(conversation.turns)):
        return None
    replying = (turn.name or "" for turn in conversation.turns if turn.role == "assistant")
    return name if name_key(name) in map(name_key, replying) else None


def cast_of(conversations: Iterable[Conversation]) -> list[str]:
    """The characters who have a part, the busiest first."""
    return [name for name, _ in Counter(filter(None, map(part_of, conversations))).most_common()]


def member(name: str, cast: Sequence[str]) -> str:
    """`name` as the cast spells it. A server's cast is not known, so there any name will do."""
    if not cast:
        return name.strip()
    if found := {name_key(each): each for each in cast}.get(name_key(name)):
        return found
    raise unknown("character", name, cast)
