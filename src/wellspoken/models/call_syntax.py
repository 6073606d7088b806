"""Reading tool calls out of a model's text, in whatever syntax its chat template writes them.

The syntax is learnt by having the template write calls whose names and arguments we know.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from os.path import commonprefix
from typing import Any

from jinja2 import TemplateError

from wellspoken.data.conversation import Message, ToolCall, tool_call
from wellspoken.models.chat_template import ANSWERED, TOOL_NAME

_ARGUMENTS = {"qzq_a": "qzq first", "qzq_b": 424242, "qzq_c": "qzq last"}
_CALLS = tool_call(TOOL_NAME, _ARGUMENTS, "call00001"), tool_call("qzq_next", {}, "call00002")
_JSON = json.JSONDecoder()


class CallSyntax:
    """`write` gives the text that the model must write for a message."""

    def __init__(self, write: Callable[[Message], str]) -> None:
        opening, _, tail = write(Message("assistant", "", None, _CALLS[:1])).partition(TOOL_NAME)
        with_text = write(Message("assistant", ANSWERED, None, _CALLS[:1])).partition(TOOL_NAME)[0]
        openings, tails = [opening, with_text.rpartition(ANSWERED)[2]], [tail]
        with suppress(TemplateError):  # Some templates take one call at a time.
            two = write(Message("assistant", "", None, _CALLS)).partition(TOOL_NAME)[2]
            if "qzq_next" in two:
                tails.append(two.partition("qzq_next")[0])
        marker = commonprefix([each[::-1] for each in (*openings, *tails[1:])])[::-1]
        self._openings = [each.removesuffix(marker).strip() for each in openings]

        start = next((at for at in range(len(tail)) if _json_at(tail, at) == _ARGUMENTS), None)
        self._pair = None if start is not None else _pair_pattern(commonprefix(tails))
        after_name = tail[:start] if start is not None else tail.lstrip()[:1]
        self._call = re.compile(rf"{_loosely(marker)}([\w.-]+)(?=\s*{_loosely(after_name)})")
        self._skipped = re.compile(rf"\s*{_loosely(after_name)}\s*")

    def parse(self, text: str) -> tuple[str, tuple[ToolCall, ...]]:
        """The words before the first call, and the calls."""
        calls: list[ToolCall] = []
        words, end = text, 0
        while found := self._call.search(text, end):
            if not calls:
                words = text[: found.start()].strip()
                for opening in sorted(self._openings, key=len, reverse=True):
                    words = words.removesuffix(opening)
            arguments, end = self._arguments(text, found.end())
            calls.append(tool_call(found[1], arguments))
        return words, tuple(calls)

    def _arguments(self, text: str, start: int) -> tuple[dict[str, Any], int]:
        """The arguments that follow a call's name, and where they end."""
        if self._pair is None:
            start += len(self._skipped.findall(text, start)[0])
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
    opens, closes = before_text.removeprefix(before_number), after_text.removesuffix(after_number)
    between, end = _loosely(after_number), _loosely(last.removeprefix(closes))
    quoted = (
        f"{re.escape(opens)}(?P<quoted>.*?){re.escape(closes)}" if opens else "(?P<quoted>(?!))"
    )
    return re.compile(
        rf"\s*(?:{_loosely(first)}|{between})\s*(?P<key>[\w.-]+)\s*{_loosely(before_number)}\s*"
        rf"(?:{quoted}|(?P<bare>.*?))(?=\s*(?:{between}\s*[\w.-]+\s*{_loosely(before_number)}|{end}))",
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
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
