"""Metrics of tool calls: by name and arguments, and apart from what is spoken."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from wellspoken.data.conversation import ToolCall
from wellspoken.generation.reply import Reply
from wellspoken.metrics.counts import Measure, MetricCounts


def tool_measures(replies: Sequence[Reply]) -> dict[str, Measure]:
    """Nothing, where neither the people nor the system call a tool or could."""
    if not any(reply.tools or reply.tool_calls or reply.reference_tool_calls for reply in replies):
        return {}
    due = np.array([bool(reply.reference_tool_calls) for reply in replies])
    names = [_names(r.tool_calls) == _names(r.reference_tool_calls) for r in replies]
    whole = list(map(calls_rightly, replies))
    return {
        "tool_prompts": MetricCounts(due[:, None].astype(float), lambda sums: sums[0]),
        "tool_name": _per_cent(names, among=due),
        "tool_arguments": _per_cent(whole, among=due),
        "needless_calls": _per_cent([bool(reply.tool_calls) for reply in replies], among=~due),
    }


def calls_rightly(reply: Reply) -> bool:
    """Whether it makes just the calls that the person did, which may be none."""
    return _calls(reply.tool_calls) == _calls(reply.reference_tool_calls)


def _per_cent(holds: Sequence[bool], among: np.ndarray) -> MetricCounts:
    counts = np.column_stack([np.array(holds) & among, among]).astype(float)
    return MetricCounts(counts, lambda sums: 100 * sums[0] / sums[1] if sums[1] else float("nan"))


def _names(calls: Sequence[ToolCall]) -> Counter[str]:
    return Counter(call["function"]["name"] for call in calls)


def _calls(calls: Sequence[ToolCall]) -> Counter[str]:
    """Calls in one message have no order, and neither have their arguments."""
    return Counter(json.dumps(_as_texts(call["function"]), sort_keys=True) for call in calls)


def _as_texts(value: Any) -> Any:
    """Some templates write 7 and "7" alike, so they count as equal, and so does 7.0."""
    if isinstance(value, dict):
        return {key: _as_texts(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_texts, value))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)
