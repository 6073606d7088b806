"""Additions to a chat template, for what the data holds and the template would drop or refuse.

A patch is a piece of Jinja that rewrites `messages` before the template sees them. It is exported
with the model, so that any server builds the prompts that the model was trained on.
"""

import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from wellspoken.data import Conversation
from wellspoken.rendering.chat_template import ChatTemplate


def extend_template(
    tokenizer: Any, conversations: Sequence[Conversation], system: str | None = None
) -> list[str]:
    """Add the patches that the conversations need, and return what they make room for."""
    messages = [message for each in conversations for message in each.turns]
    own, added, before = ChatTemplate(tokenizer), [], tokenizer.chat_template
    lacks_tools = any(each.tools for each in conversations) and not own.takes_tools
    lacks_calls = any(message.tool_calls for message in messages) and not own.takes_calls
    # Each patch goes in front, so the last one here runs first.
    if (system or lacks_tools) and not own.takes_system:
        _prepend(tokenizer, patch_source("system_as_user"))
    if any(message.role == "tool" for message in messages) and allow_tool_results(tokenizer):
        added.append("tool results")
    if lacks_calls:
        _prepend(tokenizer, patch_source("calls_as_text"))
        added.append("tool calls")
    if lacks_tools:
        _prepend(tokenizer, patch_source("tools_in_system"))
        added.append("the list of tools")
    if system:
        _prepend(tokenizer, patch_source("default_system", text=system))
    if tokenizer.chat_template != before:
        _prepend(tokenizer, patch_source("parts_as_text"))
    return added


def allow_tool_results(tokenizer: Any) -> bool:
    """Have the template show every tool result, and return whether it needed a change."""
    template = ChatTemplate(tokenizer)
    if template.takes_results and template.takes_results_without_calls:
        return False
    _prepend(tokenizer, patch_source("results_as_user", takes_results=template.takes_results))
    return True


def patch_source(name: str, **values: str | bool) -> str:
    source = files(__name__).joinpath(f"{name}.jinja").read_text(encoding="utf-8")
    literals = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    # The empty text keeps the patch from stripping white space that the template starts with.
    return Template(source).substitute(literals) + "{{- '' }}"


def _prepend(tokenizer: Any, source: str) -> None:
    own = tokenizer.chat_template
    is_named = isinstance(own, dict)  # Some models keep a second template for tools.
    tokenizer.chat_template = {k: source + v for k, v in own.items()} if is_named else source + own
