"""Hugging Face's PersonaChat: for each reply, its history and candidates of which it is the last.

The entries are either nested under "utterances" or have a row each.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.formats.pairs import history_turns
from wellspoken.data.formats.personachat import is_silence
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, named_fields


def _matches(fields: Mapping[str, Any], _: ReadOptions) -> bool:
    return "personality" in fields and ("utterances" in fields or "candidates" in fields)


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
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
                    yield _conversation(turns)
                turns = [Message("system", "\n".join(persona))] if persona else []
                turns += history_turns(history)
            turns.append(Message("assistant", reply))
            so_far = (persona, [*history, reply])
    yield _conversation(turns)


def _conversation(turns: list[Message]) -> Conversation:
    return Conversation(tuple(turn for turn in turns if not is_silence(turn.content)))


def _texts(fields: Mapping[str, Any], name: str, place: str, reading: Reading) -> list[str]:
    texts = fields.get(name)
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise reading.error(place, f"{name!r} is missing or no list of strings. Make it one.")
    return [text.strip() for text in texts]


PERSONACHAT_HF = RecordFormat("personachat-hf", _matches, _read)
