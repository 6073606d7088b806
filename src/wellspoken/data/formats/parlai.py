"""ParlAI's text, and its PersonaChat and ConvAI2: as text, and as Hugging Face has them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.files.text import Line
from wellspoken.data.formats.marks import is_left_out
from wellspoken.data.formats.pairs import history_turns
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, TextFormat, excerpt, named_fields

_LABELS = re.compile(r"(^|\t)(eval_)?labels:", re.IGNORECASE)

_NUMBERED = re.compile(r"\s*(\d{1,9})[^\S\t](.*)")
_PERSONA = re.compile(r"\s*(your|partner['’]s)\spersona:(.*)", re.IGNORECASE)


def _is_parlai(head: Sequence[str]) -> bool:
    return any("\t" in text and _LABELS.search(text) for text in head)


def _read_parlai(lines: Iterator[Line], reading: Reading) -> Iterator[Conversation]:
    """An exchange a line, as `text:...<TAB>labels:...<TAB>episode_done:True`."""
    turns: list[Message] = []
    for line in filter(Line.is_filled, lines):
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
    yield from _persona_turns(said, reading)
    if spoken := "\n".join(text for text in said if not _is_persona(text)):
        yield from _partner_turns(spoken)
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


def _is_persona(text: str) -> bool:
    return _PERSONA.match(text) is not None


def _is_silence(text: str) -> bool:
    return text.replace(" ", "").upper() == "__SILENCE__"


def _persona_turns(lines: Iterable[str], reading: Reading) -> list[Message]:
    """The replier's own persona as one system turn."""
    own = []
    for match in filter(None, map(_PERSONA.match, lines)):
        if match[1].lower() == "your":
            own.append(match[2].strip())
        else:
            reading.notes["lines of the partner's persona, skipped"] += 1
    return [Message("system", "\n".join(own))] if own else []


def _partner_turns(text: str) -> list[Message]:
    """What the partner said, which is nothing where the replier opens the conversation."""
    return [] if _is_silence(text) else [Message("user", text)]


def _is_personachat(head: Sequence[str]) -> bool:
    numbered = filter(None, map(_NUMBERED.match, head))
    return any(line[1] == "1" and (_is_persona(line[2]) or "\t" in line[2]) for line in numbered)


def _read_personachat(lines: Iterator[Line], reading: Reading) -> Iterator[Conversation]:
    """Numbered lines of persona, then of `partner<TAB>reply`."""
    persona: list[str] = []
    turns: list[Message] = []
    previous = 0
    for line in filter(Line.is_filled, lines):
        numbered = _NUMBERED.match(line.text)
        if not numbered or not (_is_persona(numbered[2]) or "\t" in numbered[2]):
            raise reading.error(
                line.place,
                f"{excerpt(line.text)} is neither 'N your persona: ...' nor 'N partner<TAB>reply'. "
                "Mend or remove that line.",
            )
        number, text = int(numbered[1]), numbered[2]
        if number <= previous:
            yield Conversation((*_persona_turns(persona, reading), *turns))
            persona, turns = [], []
        previous = number
        if _is_persona(text):
            persona.append(text)
        else:
            partner, reply, *_reward_and_candidates = text.split("\t")
            turns += [*_partner_turns(partner), Message("assistant", reply)]
    yield Conversation((*_persona_turns(persona, reading), *turns))


def _is_personachat_hf(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    return "personality" in fields and ("utterances" in fields or "candidates" in fields)


def _read_personachat_hf(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    """For each reply, its history and candidates of which it is the last.

    The entries are either nested under "utterances" or have a row each.
    """
    turns: list[Message] = []
    so_far: tuple[list[str], list[str]] | None = None
    for record in records:
        persona = _texts(record.fields, "personality", record.place, reading)
        entries = record.fields.get("utterances", [record.fields])
        for entry in entries if isinstance(entries, list) else [entries]:
            fields = named_fields(entry) if isinstance(entry, Mapping) else {}
            history = _texts(fields, "history", record.place, reading)
            reply = "".join(_texts(fields, "candidates", record.place, reading)[-1:])
            if so_far == (persona, history[:-1]):
                turns.append(Message("user", history[-1]))
            else:
                if turns:
                    yield _without_silence(turns)
                turns = [Message("system", "\n".join(persona))] if persona else []
                turns += history_turns(history)
            turns.append(Message("assistant", reply))
            so_far = (persona, [*history, reply])
    yield _without_silence(turns)


def _without_silence(turns: list[Message]) -> Conversation:
    return Conversation(tuple(turn for turn in turns if not _is_silence(turn.content)))


def _texts(fields: Mapping[str, Any], name: str, place: str, reading: Reading) -> list[str]:
    texts = fields.get(name)
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise reading.error(place, f"{name!r} is missing or no list of strings. Make it one.")
    return [text.strip() for text in texts]


PARLAI = TextFormat("parlai", _is_parlai, _read_parlai)
PERSONACHAT = TextFormat("personachat", _is_personachat, _read_personachat)
PERSONACHAT_HF = RecordFormat("personachat-hf", _is_personachat_hf, _read_personachat_hf)
