"""What a system replied to one prompt, beside what the person did."""

import json
from collections.abc import Sequence
from typing import NamedTuple, Self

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


class _Texts(NamedTuple):
    context: tuple[str, ...]
    reference: str
    reply: str


class Reply(_Texts):
    """Unpacks as its three spoken texts, `(context, reference, reply)`. The rest are attributes.

    Made from those texts alone, its `messages` assume that two speakers took turns.
    """

    tools: tuple[Tool, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    reference_tool_calls: tuple[ToolCall, ...] = ()
    cut_off: bool | None = None
    conversation: int | None = None
    _messages: tuple[Message, ...] | None = None

    @classmethod
    def of(cls, query: Query, completion: Completion) -> Self:
        prompt, reference, conversation = query
        reply = cls(spoken(prompt.messages), reference.content, completion.message.content)
        reply._messages, reply.tools = prompt
        reply.tool_calls, reply.cut_off = completion.message.tool_calls, completion.cut_off
        reply.reference_tool_calls, reply.conversation = reference.tool_calls, conversation
        return reply

    @property
    def messages(self) -> tuple[Message, ...]:
        """The whole prompt, with roles, system text and tool results."""
        return ending_with_user(self.context) if self._messages is None else self._messages

    @property
    def query(self) -> Query:
        reference = Message("assistant", self.reference, tool_calls=self.reference_tool_calls)
        return Query(Prompt(self.messages, self.tools), reference, self.conversation)

    @property
    def completion(self) -> Completion:
        return Completion(Message("assistant", self.reply, None, self.tool_calls), self.cut_off)

    def as_reference(self) -> Self:
        """The person's reply, in the system's place."""
        return self.of(self.query, Completion(self.query.reference, cut_off=False))


def spoken_replies(replies: Sequence[Reply]) -> list[Reply]:
    """The replies to prompts that the person answered with words, and not only with a tool call."""
    return [reply for reply in replies if reply.query.reference.is_spoken]
