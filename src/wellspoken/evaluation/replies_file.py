"""Reads the replies that any system wrote."""

import json
import re
from pathlib import Path
from typing import Any

from wellspoken.data import json_lines
from wellspoken.errors import InputError
from wellspoken.generation.reply import Reply

_LAYOUT = 'Write one {"context": ["...", "..."], "reference": "...", "reply": "..."} a line.'
# What a writer leaves when it cuts text in the middle of an emoji. No tokenizer takes it.
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


def read_replies(path: str | Path) -> list[Reply]:
    """Read JSON Lines with the keys context, reference and reply. Other keys are allowed."""
    replies = [_reply(record, f"{path}, line {number}") for number, record in json_lines(path)]
    if not replies:
        raise InputError(f"{path}: holds no replies. {_LAYOUT}")
    return replies


def _reply(record: Any, where: str) -> Reply:
    if not isinstance(record, dict):
        raise InputError(f"{where}: expected an object, found {_excerpt(record)}. {_LAYOUT}")
    if missing := [key for key in Reply._fields if key not in record]:
        raise InputError(
            f'{where}: no "{missing[0]}" among the keys {_excerpt(list(record))}. {_LAYOUT} '
            "`wellspoken generate` makes such a file from conversations."
        )
    context = [record["context"]] if isinstance(record["context"], str) else record["context"]
    if not isinstance(context, list) or not all(isinstance(turn, str) for turn in context):
        raise InputError(
            f'{where}: "context" must be a list of texts, not {_excerpt(context)}. {_LAYOUT}'
        )
    for key in ("reference", "reply"):
        if not isinstance(record[key], str):
            raise InputError(
                f'{where}: "{key}" must be text, not {_excerpt(record[key])}. {_LAYOUT}'
            )
    if half := _HALF_A_CHARACTER.search("".join([*context, record["reference"], record["reply"]])):
        raise InputError(f"{where}: {half[0]!a} is half of a character. Mend or remove it.")
    return Reply(tuple(context), record["reference"], record["reply"])


def _excerpt(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
