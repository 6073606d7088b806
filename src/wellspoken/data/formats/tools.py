"""Tools and calls of them, from OpenAI's present and older layouts and from ShareGPT's."""

from collections.abc import Mapping
from typing import Any

from wellspoken.data.conversation import Tool, ToolCall, tool_call
from wellspoken.data.files.json import embedded_json
from wellspoken.data.reading import Reading, Record, excerpt


def tools_of(record: Record, reading: Reading) -> tuple[Tool, ...]:
    """The tools that a record says are available."""
    given = record.fields.get("tools") or record.fields.get("functions") or []
    if isinstance(given, str):
        given = embedded_json(given, f"{reading.source}, {record.place}") or []
    listed = given if isinstance(given, list) else [given]
    tools = [tool for each in listed if (tool := _tool(each))]
    # A help desk's export may well have a column of this name that means something else.
    if skipped := len(listed) - len(tools):
        reading.notes["entries of `tools` that are no function with a name, skipped"] += skipped
    return tuple(tools)


def _tool(given: Any) -> Tool | None:
    if (function := _named_function(given)) is None:
        return None
    usual = {"parameters" if k == "input_schema" else k: v for k, v in function.items()}
    return {"type": "function", "function": {k: v for k, v in usual.items() if k != "type"}}


def tool_calls_of(calls: Any, place: str, reading: Reading) -> tuple[ToolCall, ...]:
    listed = calls if isinstance(calls, list) else [calls]
    return tuple(_tool_call(call, place, reading) for call in listed)


def _tool_call(call: Any, place: str, reading: Reading) -> ToolCall:
    if (function := _named_function(call)) is None:
        raise reading.error(
            place, f'{excerpt(call)} is not a tool call. Give it a "name" and "arguments".'
        )
    arguments = function.get("arguments") or {}
    if isinstance(arguments, str):
        arguments = embedded_json(arguments, f"{reading.source}, {place}")
    if not isinstance(arguments, Mapping):
        reading.notes["tool calls whose arguments are no JSON object, kept as text"] += 1
        arguments = {"arguments": str(function["arguments"])}
    return tool_call(function["name"], dict(arguments), call.get("id"))


def _named_function(given: Any) -> Mapping[str, Any] | None:
    function = (given.get("function") or given) if isinstance(given, Mapping) else None
    is_named = isinstance(function, Mapping) and isinstance(function.get("name"), str)
    return function if is_named else None
