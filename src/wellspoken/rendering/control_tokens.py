"""Keeping users' text as text: `<|im_end|>` typed in a message is not the end of that message."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from wellspoken.data import Message

# A noncharacter, which Unicode keeps for a program's own use.
_BREAK = "\ufdd0"


class ControlTokens:
    """Breaks a control token's spelling in two, so that each half is tokenized as plain text."""

    def __init__(self, tokenizer: Any, spellings: Iterable[str]) -> None:
        self._tokenizer = tokenizer
        self._spellings = [each for each in spellings if len(each.strip()) > 1]
        choices = "|".join(map(re.escape, self._spellings)) or "(?!)"
        self._starts = re.compile(f"(?=(?:{choices}))(.)", re.DOTALL)
        self._heads: dict[str, list[int]] = {}
        self._first_characters = {each[0] for each in self._spellings}

    def escape(self, value: Any) -> Any:
        """A text, a message, or any JSON that holds texts, made safe to pass through a template."""
        if isinstance(value, str):
            may_hold_one = any(first in value for first in self._first_characters)
            return self._starts.sub(rf"\1{_BREAK}", value) if may_hold_one else value
        if isinstance(value, Message):
            texts = (value.content, value.name, value.tool_calls, value.tool_call_id)
            if (safe := self.escape(texts)) == texts:
                return value
            return replace(
                value, content=safe[0], name=safe[1], tool_calls=safe[2], tool_call_id=safe[3]
            )
        if isinstance(value, dict):
            return {self.escape(key): self.escape(each) for key, each in value.items()}
        return type(value)(map(self.escape, value)) if isinstance(value, list | tuple) else value

    def encode(self, text: str) -> list[int]:
        """The tokens of a text whose users' parts were escaped. No start or end token is added."""
        first, *rest = text.split(_BREAK)
        return [*self._encode(first), *(t for part in rest for t in self.encode_after("\n", part))]

    def encode_after(self, before: str, text: str) -> list[int]:
        """The tokens of `text` where it follows `before`. Some tokenizers start with a space."""
        if before not in self._heads:
            self._heads[before] = self.encode(before)
        head, tokens = self._heads[before], self.encode(before + text)
        return tokens[len(head) :] if tokens[: len(head)] == head else self.encode(text)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
