"""`--system`: instructions that open every conversation."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.files.text import text_lines
from wellspoken.errors import InputError
from wellspoken.terminal import note

_LOOKS_LIKE_A_FILE = re.compile(
    r"\S+\.(txt|md|prompt)|(\.{0,2}|~)/[\w.-]+/\S*|(\.{1,2}|~)/\S+", re.IGNORECASE
)


def read_system_text(given: str | Path | None, flag: str = "--system") -> str | None:
    """The text of the file that `given` names, or else `given` itself. None if it is blank."""
    if given is None:
        return None
    # Unlike Path's methods, these do not raise for a text that is too long to be a name.
    path = os.path.expanduser(given)  # noqa: PTH111
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{given} is a folder. Give {flag} a text, or a file that holds one.")
    if isinstance(given, Path) or os.path.isfile(path):  # noqa: PTH113
        text = "\n".join(line.text for line in text_lines(Path(path))).strip()
        if not text:
            raise InputError(f"{given} is empty. Write the text for {flag} in it.")
        note(f"Read the text for {flag} from {given}.")
        return text
    if _LOOKS_LIKE_A_FILE.fullmatch(given):
        raise InputError(f"{given}: no such file. Give {flag} a text, or a file that exists.")
    return given.strip() or None


def with_system_text(conversations: Sequence[Conversation], text: str | None) -> list[Conversation]:
    """The conversations, opened by `text`. System text of their own stays, and follows it."""
    if not text:
        return list(conversations)
    opened = [replace(each, turns=opened_by(text, each.turns)) for each in conversations]
    if joined := sum(each.turns[0].content != text for each in opened):
        note(f"  Conversations whose own system text follows that of --system: {joined:,}")
    return opened


def opened_by(text: str, messages: tuple[Message, ...]) -> tuple[Message, ...]:
    if not messages or messages[0].role != "system":
        return Message("system", text), *messages
    own, *rest = messages
    if f"{own.content}\n\n".startswith(f"{text}\n\n"):
        return messages
    return replace(own, content=f"{text}\n\n{own.content}"), *rest
