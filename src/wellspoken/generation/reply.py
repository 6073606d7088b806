"""What a system replied to one prompt, beside what the person did."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from wellspoken.data.conversation import Message, Prompt, Tool, ToolCall, ending_with_user, spoken


class Completion(NamedTuple):
    """What a system wrote. `cut_off` says whether it hit the token limit; None if unknown."""

    message: Message
    cut_off: bool | None = None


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
    conversation: int | None = None  # Equal for the replies of one conversation.
    _messages: tuple[Message, ...] | None = None

    @classmethod
    def of(
        cls,
        prompt: Prompt,
        reference: Message,
        completion: Completion,
        conversation: int | None = None,
    ) -> Self:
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
    def prompt(self) -> Prompt:
        return Prompt(self.messages, self.tools)

    @property
    def reference_message(self) -> Message:
        return Message("assistant", self.reference, tool_calls=self.reference_tool_calls)

    @property
    def completion(self) -> Completion:
        message = replace(self.reference_message, content=self.reply, tool_calls=self.tool_calls)
        return Completion(message, self.cut_off)

    def as_reference(self) -> Self:
        """The person's reply, in the system's place."""
        person = self.reference_message
        return self.of(self.prompt, person, Completion(person, False), self.conversation)


def spoken_replies(replies: Sequence[Reply]) -> list[Reply]:
    """The replies to prompts that the person answered with words, and not only with a tool call."""
    return [reply for reply in replies if reply.reference_message.is_spoken]
