"""What every file format becomes at the door."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

Role = Literal["system", "user", "assistant", "tool"]

_OTHER_SIDE: dict[Role, Role] = {"user": "assistant", "assistant": "user"}


@dataclass(frozen=True, slots=True)
class Turn:
    role: Role
    content: str
    name: str | None = None
    tool_calls: tuple[dict[str, Any], ...] = ()
    tool_call_id: str | None = None
    context_only: bool = False  # Never a reply to learn from; `"weight": 0` in OpenAI-style files.

    @property
    def is_speech(self) -> bool:
        """Whether one speaker said this to the other, unlike system text and tool traffic."""
        return self.role in _OTHER_SIDE and not self.tool_calls

    def as_message(self) -> dict[str, Any]:
        """The turn in the layout that chat templates and OpenAI-style files use."""
        extras = {
            "name": self.name,
            "tool_calls": list(self.tool_calls),
            "tool_call_id": self.tool_call_id,
        }
        return {"role": self.role, "content": self.content} | {
            key: value for key, value in extras.items() if value
        }


@dataclass(frozen=True, slots=True)
class Conversation:
    """Turns in order. With `both_sides`, the speakers have no roles and both are imitated."""

    turns: tuple[Turn, ...]
    both_sides: bool = False

    def pairs(self) -> list["Pair"]:
        """One pair for each reply."""
        spoken = [index for index, turn in enumerate(self.turns) if turn.is_speech]
        if self.both_sides:
            replies = spoken[1:]
        else:
            replies = [index for index in spoken if self.turns[index].role == "assistant"]
        return [Pair(self, index) for index in replies if not self.turns[index].context_only]

    def as_record(self) -> dict[str, Any]:
        """The conversation as a line of a JSON Lines file that reads back the same."""
        messages = [
            turn.as_message() | ({"weight": 0} if turn.context_only else {}) for turn in self.turns
        ]
        return {"messages": messages} | ({"both_sides": True} if self.both_sides else {})


class Exchange(NamedTuple):
    """A reply and what was said before it, as bare text: all that scorers and metrics need."""

    context: tuple[str, ...]
    reply: str

    @property
    def last_turn(self) -> str:
        return self.context[-1] if self.context else ""


@dataclass(frozen=True, slots=True)
class Pair:
    """A reply in its conversation."""

    conversation: Conversation
    index: int

    @property
    def reply(self) -> str:
        return self.conversation.turns[self.index].content

    @property
    def context(self) -> tuple[Turn, ...]:
        """The earlier turns as the replier sees them: the replier is always the assistant."""
        earlier = self.conversation.turns[: self.index]
        if self.conversation.turns[self.index].role == "assistant":
            return earlier
        return tuple(replace(turn, role=_OTHER_SIDE.get(turn.role, turn.role)) for turn in earlier)

    @property
    def exchange(self) -> Exchange:
        earlier = self.conversation.turns[: self.index]
        return Exchange(tuple(turn.content for turn in earlier if turn.is_speech), self.reply)


def pairs_of(conversations: Iterable[Conversation]) -> list[Pair]:
    return [pair for conversation in conversations for pair in conversation.pairs()]
