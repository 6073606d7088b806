"""ParlAI's text: an exchange a line, as `text:...<TAB>labels:...<TAB>episode_done:True`."""

import re
from collections.abc import Iterator, Sequence

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.files.text import Line
from wellspoken.data.formats.marks import is_left_out
from wellspoken.data.formats.personachat import is_persona, partner_turns, persona_turns
from wellspoken.data.reading import Reading, Record, TextFormat, excerpt

_LABELS = re.compile(r"(^|\t)(eval_)?labels:", re.IGNORECASE)


def _matches(head: Sequence[str]) -> bool:
    return any("\t" in text and _LABELS.search(text) for text in head)


def _read(lines: Iterator[Line], reading: Reading) -> Iterator[Conversation]:
    turns: list[Message] = []
    for line in lines:
        if not line.text.strip():
            continue
        fields = _fields(line, reading)
        if not is_left_out(Record(line.place, fields), "lines", reading):
            turns += _exchange(fields, reading)
        if fields.get("episode_done", "").strip().lower() in ("true", "1"):
            yield Conversation(tuple(turns))
            turns = []
    if turns:
        yield Conversation(tuple(turns))


def _exchange(fields: dict[str, str], reading: Reading) -> Iterator[Message]:
    said = _unescaped(fields["text"]).split("\n")
    yield from persona_turns(said, reading)
    if spoken := "\n".join(text for text in said if not is_persona(text)):
        yield from partner_turns(spoken)
    if labels := fields.get("labels") or fields.get("eval_labels"):
        reply, *others = labels.split("|")
        yield Message("assistant", _unescaped(reply))
        reading.notes["further labels after a line's first, skipped"] += len(others)


def _fields(line: Line, reading: Reading) -> dict[str, str]:
    parts = [part.partition(":") for part in line.text.strip().split("\t") if part]
    fields = {name.strip().lower(): value for name, _, value in parts}
    well_formed = all(colon for _, colon, _ in parts) and len(fields) == len(parts)
    if not well_formed or "text" not in fields:
        raise reading.error(
            line.place,
            f"{excerpt(line.text)} is not 'text:...<TAB>labels:...'. Write a tab or a line break "
            "inside a field as \\t or \\n.",
        )
    return fields


def _unescaped(text: str) -> str:
    return text.replace("\\t", "\t").replace("\\n", "\n").replace("__PIPE__", "|")


PARLAI = TextFormat("parlai", _matches, _read)
