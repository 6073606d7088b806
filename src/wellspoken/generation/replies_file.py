"""The replies file: JSON Lines that any system can write, with one reply a line."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wellspoken.data import Message, Prompt, json_lines, write_json_lines
from wellspoken.data.conversation import ending_with_user, spoken
from wellspoken.data.formats.messages import prompt_of
from wellspoken.errors import InputError
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.terminal import note

# Lines without a version need only the three texts, and may use any other key for their own ends.
FORMAT_VERSION = 1
KEYS = (
    *("context", "reference", "reply", "messages", "tools", "tool_calls", "reference_tool_calls"),
    *("cut_off", "conversation", "format_version"),
)

_LAYOUT = 'Write one {"context": ["...", "..."], "reference": "...", "reply": "..."} a line.'
# What a writer leaves when it cuts text in the middle of an emoji. No tokenizer takes it.
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


def write_replies(replies: Iterable[Reply], path: str | Path | None) -> None:
    """Write to `path`, whole or not at all, or for None to standard output."""
    write_json_lines(map(as_record, replies), path)


def read_replies(path: str | Path) -> list[Reply]:
    return [reply for _, reply in read_reply_records(path)]


def read_reply_records(
    path: str | Path, needs_reference: bool = True
) -> list[tuple[dict[str, Any], Reply]]:
    """Each line as it stands, and as a Reply."""
    lines: list[tuple[dict[str, Any], Reply]] = []
    passed_over = 0
    for number, record in json_lines(path):
        place = str(path), f"line {number}"
        reply = _texts(record, place, needs_reference)
        try:
            reply = _with_details(reply, record, place)
        except InputError:
            if record.get("format_version") == FORMAT_VERSION:
                raise
            passed_over += 1
        if reply.conversation is None:
            reply.conversation = _conversation_after(lines[-1][1], reply) if lines else 0
        lines.append((record, reply))
    if not lines:
        raise InputError(f"{path}: holds no replies. {_LAYOUT}")
    if passed_over:
        note(f"Lines of {path} whose messages or calls do not fit, read as texts: {passed_over:,}")
    return lines


def as_record(reply: Reply) -> dict[str, Any]:
    lists = {
        "tools": reply.tools,
        "tool_calls": reply.tool_calls,
        "reference_tool_calls": reply.reference_tool_calls,
    }
    return {
        **reply._asdict(),
        "messages": [message.as_dict() for message in reply.messages],
        **{key: values for key, values in lists.items() if values},
        "cut_off": reply.cut_off,
        "conversation": reply.conversation,
        "format_version": FORMAT_VERSION,
    }


def _texts(record: Any, place: tuple[str, str], needs_reference: bool) -> Reply:
    where = ", ".join(place)
    if not isinstance(record, dict):
        raise InputError(f"{where}: expected an object, found {_excerpt(record)}. {_LAYOUT}")
    if isinstance(version := record.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"{where}: format version {version}, and this wellspoken reads up to "
            f"{FORMAT_VERSION}. Upgrade wellspoken."
        )
    given = dict(record)
    if not needs_reference and given.get("reference") is None:
        given["reference"] = ""
    if "context" not in given and "messages" in given and "reply" in given:
        given["context"] = list(spoken(prompt_of(given, *reversed(place)).messages))
    if missing := [key for key in Reply._fields if key not in given]:
        raise InputError(
            f'{where}: no "{missing[0]}" among the keys {_excerpt(list(record))}. {_LAYOUT} '
            "`wellspoken generate` makes such a file from conversations."
        )
    context = [given["context"]] if isinstance(given["context"], str) else given["context"]
    if not isinstance(context, list) or not all(isinstance(turn, str) for turn in context):
        raise InputError(
            f'{where}: "context" must be a list of texts, not {_excerpt(context)}. {_LAYOUT}'
        )
    for key in ("reference", "reply"):
        if not isinstance(given[key], str):
            raise InputError(
                f'{where}: "{key}" must be text, not {_excerpt(given[key])}. {_LAYOUT}'
            )
    if half := _HALF_A_CHARACTER.search("".join([*context, given["reference"], given["reply"]])):
        raise InputError(f"{where}: {half[0]!a} is half of a character. Mend or remove it.")
    return Reply(tuple(context), given["reference"], given["reply"])


def _with_details(texts: Reply, record: dict[str, Any], place: tuple[str, str]) -> Reply:
    prompt = Prompt(ending_with_user(texts.context))
    if "messages" in record:
        prompt = prompt_of(record, *reversed(place))
    if spoken(prompt.messages) != texts.context:
        raise InputError(
            f'{", ".join(place)}: "context" is not what "messages" says. Remove one of them.'
        )

    def said(text: str, calls: str) -> Message:
        message = {"role": "assistant", "content": text, "tool_calls": record.get(calls)}
        return prompt_of([message], *reversed(place)).messages[0]

    number, cut_off = record.get("conversation"), record.get("cut_off")
    reference = said(texts.reference, "reference_tool_calls")
    return Reply.of(
        Query(prompt, reference, number if isinstance(number, int) else None),
        Completion(said(texts.reply, "tool_calls"), cut_off if isinstance(cut_off, bool) else None),
    )


def _conversation_after(last: Reply, reply: Reply) -> int:
    """For a line that does not say: it is of the last one's conversation if it goes on from it."""
    so_far = (*last.context, last.reference)
    return (last.conversation or 0) + (reply.context[: len(so_far)] != so_far)


def _excerpt(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
