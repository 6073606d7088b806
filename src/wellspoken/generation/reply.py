"""What a system replied to one prompt, beside what the person did."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from wellspoken.data.conversation import Message, Prompt, Tool, ToolCall, ending_with_user, spoken


class Completion(NamedTuple):
    """What a system wrote."""

    message: Message
    cut_off: bool | None = None  # It hit the token limit. None if that is not known.
    shortened: bool = False  # The model could not hold the whole prompt.

    @property
    def text(self) -> str:
        """The words, and then a line for each tool call."""
        functions = (call["function"] for call in self.message.tool_calls)
        calls = (
            f"{f['name']}({json.dumps(f['arguments'], ensure_ascii=False)})" for f in functions
        )
        return "\n".join(filter(None, [self.message.content, *calls]))


class Query(NamedTuple):
    """A prompt to answer, and what the person answered."""

    prompt: Prompt
    reference: Message
    conversation: int | None = None  # Equal for the queries of one conversation.


@dataclass(frozen=True)
class Reply:
    """A system's `reply` after the spoken `context`, beside the person's `reference`."""

    context: tuple[str, ...]
    reference: str
    reply: str
    # The whole prompt, with system text and tool results. By default, two speakers take turns.
    messages: tuple[Message, ...] = field(default=(), repr=False)
    tools: tuple[Tool, ...] = field(default=(), repr=False)
    tool_calls: tuple[ToolCall, ...] = ()
    reference_tool_calls: tuple[ToolCall, ...] = ()
    cut_off: bool | None = None
    conversation: int | None = None
    knowledge: tuple[str, ...] = field(default=(), repr=False)  # Texts that it should rest on.

    def __post_init__(self) -> None:
        object.__setattr__(self, "messages", self.messages or ending_with_user(self.context))

    def __iter__(self) -> Iterator[Any]:
        """For `context, reference, reply = ...`."""
        return iter((self.context, self.reference, self.reply))

    @classmethod
    def of(cls, query: Query, completion: Completion) -> Self:
        (messages, tools), reference, conversation = query
        said = completion.message
        texts = spoken(messages), reference.content, said.content
        calls = said.tool_calls, reference.tool_calls
        return cls(*texts, messages, tools, *calls, completion.cut_off, conversation)

    def to(self, query: Query) -> Self:
        """The same reply, to another form of its prompt."""
        return replace(self.of(query, self.completion), knowledge=self.knowledge)

    @property
    def sources(self) -> tuple[Message, ...]:
        """Its messages, after its knowledge as system text."""
        return *(Message("system", text) for text in self.knowledge), *self.messages

    @property
    def query(self) -> Query:
        reference = Message("assistant", self.reference, tool_calls=self.reference_tool_calls)
        return Query(Prompt(self.messages, self.tools), reference, self.conversation)

    @property
    def completion(self) -> Completion:
        return Completion(Message("assistant", self.reply, None, self.tool_calls), self.cut_off)

    def as_reference(self) -> Self:
        """The person's reply, in the system's place."""
        calls = self.reference_tool_calls
        return replace(self, reply=self.reference, tool_calls=calls, cut_off=False)


def spoken_replies(replies: Sequence[Reply]) -> list[Reply]:
    """The replies to prompts that the person answered with words, and not only with a tool call."""
    return [reply for reply in replies if reply.query.reference.is_spoken]
