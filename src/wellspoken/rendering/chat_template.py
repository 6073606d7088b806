"""A tokenizer's chat template, and the plain one for a tokenizer that has none.

Templates differ in the roles and the orders that they accept, and none says which. `ChatTemplate`
finds out by rendering probes, and rearranges messages to suit.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any
from zlib import crc32

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from wellspoken.data.conversation import Message, Tool, tool_call

# Without role markers, one sequence trains both sides of a conversation.
IN_ORDER = "{% for message in messages %}{{ message['content'] }}{{ eos_token }}{% endfor %}"
# The turn to answer always starts at position 0, where a small encoder soon learns to look.
LATEST_FIRST = IN_ORDER.replace("in messages", "in messages | reverse")


# Texts that no template holds, so that they can be found in what it writes.
ASKED, ANSWERED, ASIDE, TOOL_NAME = "Qzq asked", "Qzq answered", "Qzq aside", "qzq_tool"
USER, ASSISTANT = Message("user", ASKED), Message("assistant", ANSWERED)
TOOL: Tool = {
    "type": "function",
    "function": {
        "name": "qzq_listed",
        "description": "Qzq",
        "parameters": {"type": "object", "properties": {}},
    },
}
CALL = Message("assistant", "", tool_calls=(tool_call(TOOL_NAME, {}, "call00001"),))
_RESULT = Message("tool", ASIDE, tool_call_id="call00001")

_CLOCK = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


def ensure_template(tokenizer: PreTrainedTokenizerBase) -> None:
    """Give a tokenizer without a template the plain one, with its start token if it adds one."""
    if tokenizer.chat_template is None:
        opens_with_start = tokenizer.encode("a")[0] == tokenizer.bos_token_id
        tokenizer.chat_template = ("{{ bos_token }}" if opens_with_start else "") + IN_ORDER


def stored_template(tokenizer: Any) -> str | list[dict[str, str]]:
    """The chat template as files hold it: several are a list of names and texts."""
    if isinstance(template := tokenizer.chat_template, dict):
        return [{"name": name, "template": text} for name, text in template.items()]
    return template


class ChatTemplate:
    """With `date`, a template that prints today's date prints that one instead."""

    def __init__(self, tokenizer: Any, date: datetime | None = None) -> None:
        self.tokenizer, self.date = tokenizer, date

    def text(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), ask: bool = True
    ) -> str:
        """The conversation as the model reads it; with `ask`, up to where its reply starts."""
        listed = list(tools) or None
        source = self.tokenizer.get_chat_template(tools=listed)
        return self.tokenizer.apply_chat_template(
            [message.as_dict() for message in messages],
            tools=listed,
            chat_template=source if self.date is None else _on_date(source, self.date),
            tokenize=False,
            add_generation_prompt=ask,
        )

    def shows(
        self, messages: Sequence[Message], *expected: str, tools: Sequence[Tool] = ()
    ) -> bool:
        try:
            text = self.text(messages, tools)
        except (TemplateError, TypeError):
            return False
        return all(part in text for part in expected)

    @cached_property
    def is_latest_first(self) -> bool:
        text = self.text([Message("user", ASIDE), ASSISTANT, USER])
        return text.find(ASKED) < text.find(ASIDE)

    @cached_property
    def takes_system(self) -> bool:
        return self.shows([Message("system", ASIDE), USER], ASIDE)

    @cached_property
    def takes_opener(self) -> bool:
        """Whether the assistant may speak first."""
        return self.shows([ASSISTANT, USER], ANSWERED)

    @cached_property
    def takes_runs(self) -> bool:
        """Whether one side may send two messages in a row."""
        return self.shows([Message("user", ASIDE), USER], ASIDE, ASKED)

    @cached_property
    def takes_tools(self) -> bool:
        return self.shows([USER], TOOL["function"]["name"], tools=[TOOL])

    @cached_property
    def takes_calls(self) -> bool:
        return self.shows([USER, CALL], TOOL_NAME, tools=[TOOL])

    @cached_property
    def takes_results(self) -> bool:
        return self.shows([USER, CALL, _RESULT], ASIDE, tools=[TOOL])

    @cached_property
    def takes_results_without_calls(self) -> bool:
        """Help desks log what an agent's action gave, and not the action."""
        return self.shows([USER, Message("tool", ASIDE)], ASIDE)

    @cached_property
    def takes_no_user(self) -> bool:
        """Whether a prompt may lack a message of the user's, as a shortened one can."""
        return self.shows([ASSISTANT], ANSWERED)

    @cached_property
    def takes_any_call_id(self) -> bool:
        """Mistral's want nine letters and digits."""
        unnamed = replace(CALL, tool_calls=(tool_call(TOOL_NAME, {}),))
        return not self.takes_calls or self.shows([USER, unnamed], TOOL_NAME, tools=[TOOL])

    def arranged(self, messages: Sequence[Message]) -> Sequence[Message]:
        """The same words, in an order of roles that the template accepts."""
        if any(each.tool_calls for each in messages) and not self.takes_any_call_id:
            messages = _with_short_ids(messages)
        system = [each for each in messages if each.role == "system"]
        rest = [each for each in messages if each.role != "system"]
        has_user = any(each.role == "user" for each in rest)
        may_open = self.takes_opener and (has_user or self.takes_no_user)
        if not rest or (rest[0].role != "user" and not may_open):
            rest = [Message("user", ""), *rest]
            messages = [*system, *rest]
        if system and not self.takes_system:
            messages = [_joined([*system, rest[0]], "\n\n"), *rest[1:]]
        return messages if self.takes_runs else _alternating(messages)


def _with_short_ids(messages: Sequence[Message]) -> list[Message]:
    """A result that names no call answers the first that is still open."""

    def short(name: str) -> str:
        return name if re.fullmatch("[A-Za-z0-9]{9}", name) else f"c{crc32(name.encode()):08x}"

    renamed, waiting = [], []
    for message in messages:
        if calls := message.tool_calls:
            waiting = [short(call.get("id") or f"{n} {call}") for n, call in enumerate(calls)]
            named = tuple(call | {"id": name} for call, name in zip(calls, waiting, strict=True))
            message = replace(message, tool_calls=named)
        elif message.role == "tool":
            name = short(message.tool_call_id or next(iter(waiting), ""))
            waiting = [each for each in waiting if each != name]
            message = replace(message, tool_call_id=name)
        renamed.append(message)
    return renamed


def _alternating(messages: Sequence[Message]) -> list[Message]:
    joined: list[Message] = []
    for message in messages:
        last = joined[-1] if joined else None
        if last and last.role == message.role and last.is_spoken and not last.tool_calls:
            message = _joined([joined.pop(), message], "\n")
        joined.append(message)
    return joined


def _joined(messages: Sequence[Message], separator: str) -> Message:
    return replace(messages[-1], content=separator.join(m.content for m in messages if m.content))


@lru_cache(maxsize=8)
def _on_date(source: str, date: datetime) -> str:
    # `transformers` hands a template only plain data, so its clock cannot be swapped for ours.
    return _CLOCK.sub(lambda call: json.dumps(date.strftime(call[2]), ensure_ascii=False), source)
