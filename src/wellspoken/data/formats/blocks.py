"""A message made of blocks, as OpenAI, Anthropic and Gemini write one: text, calls and results."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wellspoken.data.conversation import Message, ToolCall
from wellspoken.data.formats.tools import tool_calls_of
from wellspoken.data.reading import Reading, named_fields

_REASONING = ("thinking", "redacted_thinking", "reasoning")


def turns_of_blocks(
    blocks: list[Any], speaker: Message, place: str, reading: Reading
) -> list[Message]:
    """The turns of `speaker`, whose own text is ignored, with a turn for each tool's result."""
    turns: list[Message] = []
    texts: list[str] = []
    calls: list[ToolCall] = []

    def close() -> None:
        reading.notes["messages in several text parts, joined"] += len(texts) > 1
        made = (*speaker.tool_calls, *calls)
        turns.append(replace(speaker, content="\n".join(texts), tool_calls=made))
        texts.clear()
        calls.clear()

    for block in blocks:
        fields = named_fields(block) if isinstance(block, Mapping) else {"text": block}
        if fields.get("type") in _REASONING or fields.get("thought") is True:
            reading.notes["messages whose separate reasoning was left out"] += 1
        elif call := _call(fields):
            calls += tool_calls_of(call, place, reading)
        elif result := _result(fields):
            if texts or calls:
                close()
            turns.append(result)
        elif isinstance(fields.get("text"), str):
            texts.append(fields["text"])
        else:
            reading.notes["parts of messages that are not text (images, audio), skipped"] += 1
    if texts or calls or not turns:
        close()
    return turns


def text_of_blocks(content: Any) -> str:
    """System text or a tool's result, which may be a text, blocks or any JSON."""
    if isinstance(content, Mapping) and isinstance(content.get("parts"), list):
        content = content["parts"]
    if isinstance(content, list) and all(
        isinstance(each, Mapping) and "text" in each for each in content
    ):
        return "\n".join(str(each["text"]) for each in content)
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def _call(fields: Mapping[str, Any]) -> Any:
    if fields.get("type") == "tool_use":
        return {**fields, "arguments": fields.get("input")}
    call = fields.get("function_call")
    return {**call, "arguments": call.get("args")} if isinstance(call, Mapping) else None


def _result(fields: Mapping[str, Any]) -> Message | None:
    if fields.get("type") == "tool_result":
        text = text_of_blocks(fields.get("content") or "")
        return Message("tool", text, tool_call_id=fields.get("tool_use_id"))
    if isinstance(result := fields.get("function_response"), Mapping):
        return Message("tool", text_of_blocks(result.get("response") or ""))
    return None
