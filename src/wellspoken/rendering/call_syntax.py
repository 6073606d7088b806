"""Reading tool calls out of a model's text, in whatever syntax its chat template writes them.

The syntax is learnt by having the template write calls whose names and arguments we know.
"""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from os.path import commonprefix
from typing import Any

from jinja2 import TemplateError

from wellspoken.data.conversation import Message, ToolCall, tool_call
from wellspoken.rendering.chat_template import ANSWERED, TOOL_NAME

_ARGUMENTS = {"qzq_a": "qzq first", "qzq_b": 424242, "qzq_c": "qzq last"}
_CALLS = tool_call(TOOL_NAME, _ARGUMENTS, "call00001"), tool_call("qzq_next", {}, "call00002")
_TAG = re.compile(r"<[^<>]*>|\S")
_JSON = json.JSONDecoder()


class CallSyntax:
    """`write` gives the text that the model must write for a message."""

    def __init__(self, write: Callable[[Message], str]) -> None:
        alone = write(Message("assistant", "", None, _CALLS[:1]))
        opening, _, tail = alone.partition(TOOL_NAME)
        before, _, after = write(Message("assistant", ANSWERED, None, _CALLS[:1])).partition(
            ANSWERED
        )
        # Most templates put a message's words before its calls, some after them, some nowhere.
        words_lead = TOOL_NAME in after
        self._before_words = before.strip() if words_lead else ""
        self._after_calls = _TAG.findall(before)[-1] if after and not words_lead else None
        openings = [opening, after.partition(TOOL_NAME)[0] if words_lead else opening]
        next_opening = []
        with suppress(TemplateError):  # Some templates take one call at a time.
            between, found, _ = write(Message("assistant", "", None, _CALLS)).partition("qzq_next")
            next_opening = [between] if found else []
        marker = commonprefix([each[::-1] for each in openings + next_opening])[::-1]
        self._openings = [each.removesuffix(marker).strip() for each in openings]

        start = next((at for at in range(len(tail)) if _json_at(tail, at) == _ARGUMENTS), None)
        self._pair = None if start is not None else _pair_pattern(tail)
        after_name = _loosely(tail[:start] if start is not None else tail.lstrip()[:1])
        self._call = re.compile(rf"{_loosely(marker)}([\w.-]+)(?=(\s*{after_name}\s*))")
        self.is_understood = self.parse(alone)[1] == (tool_call(TOOL_NAME, _ARGUMENTS),)

    def parse(self, text: str) -> tuple[str, tuple[ToolCall, ...]]:
        """The words that are spoken, and the calls."""
        calls: list[ToolCall] = []
        words, end = text, 0
        while found := self._call.search(text, end):
            if not calls:
                words = text[: found.start()].strip()
            arguments, end = self._arguments(text, found.end(1 if self._pair else 2))
            calls.append(tool_call(found[1], arguments))
        if calls:
            for opening in sorted(self._openings, key=len, reverse=True):
                words = words.removesuffix(opening)
            words = words.removeprefix(self._before_words)
            words += text[end:].partition(self._after_calls)[2] if self._after_calls else ""
        return words, tuple(calls)

    def _arguments(self, text: str, start: int) -> tuple[dict[str, Any], int]:
        """The arguments that follow a call's name, and where they end."""
        if self._pair is None:
            if isinstance(_json_at(text, start), dict):
                return _JSON.raw_decode(text, start)
            # Kept as a file's reader keeps them, so that the call scores as wrong.
            return {"arguments": text[start:]}, start
        arguments = {}
        while pair := self._pair.match(text, start):
            quoted, bare, start = pair["quoted"], pair["bare"], pair.end()
            arguments[pair["key"]] = _value_of(bare) if quoted is None else quoted
        return arguments, start


def _pair_pattern(tail: str) -> re.Pattern[str]:
    """For `<parameter=key>value</parameter>`, `key="value"` and the like."""
    known = "|".join(str(part) for pair in _ARGUMENTS.items() for part in pair)
    parts = re.split(known, tail)
    if len(parts) != 2 * len(_ARGUMENTS) + 1:
        return re.compile("(?!)")
    first, before_text, after_text, before_number, after_number, _, last = parts
    closes = after_text.removesuffix(after_number)
    end = _loosely("".join(_TAG.findall(last.removeprefix(closes))[:1])) or "(?!)"
    between, key = _loosely(after_number), r"[\w.-]+"
    to_text, to_number = _loosely(before_text), _loosely(before_number)
    follows = rf"{between}\s*{key}\s*(?:{to_text}|{to_number})|{end}"
    quoted = "(?!)" if to_text == to_number else to_text
    return re.compile(
        rf"\s*(?:{_loosely(first)}|{between})\s*(?P<key>{key})\s*"
        rf"(?:{quoted}(?P<quoted>.*?){re.escape(closes)}|{to_number}\s*(?P<bare>.*?))"
        rf"(?=\s*(?:{follows}|\Z))",
        re.DOTALL,
    )


def _loosely(text: str) -> str:
    """A pattern for `text` with any white space."""
    return r"\s*".join(map(re.escape, "".join(text.split())))


def _json_at(text: str, start: int) -> Any:
    with suppress(ValueError, RecursionError):
        return _JSON.raw_decode(text, start)[0]
    return None


def _value_of(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):  # Templates write `true` or `True`.
        with suppress(ValueError, TypeError, SyntaxError, RecursionError):
            return json.loads(json.dumps(parse(text)))
    return text
