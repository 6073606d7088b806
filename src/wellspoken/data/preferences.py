"""A better and a worse reply to one prompt, as votes and preference data sets give them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from wellspoken.data.conversation import Conversation, Message, Prompt, ending_with_user
from wellspoken.data.corpus import Source, found_in, reading_of
from wellspoken.data.formats.messages import turns_of
from wellspoken.data.formats.tools import tools_of
from wellspoken.data.json_files import embedded_json
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, listing
from wellspoken.terminal import note

_PROMPTS = ("prompt", "conversations", "question", "instruction", "input", "context", "messages")
_CHOSEN = ("chosen", "chosen_response", "preferred_output")
_REJECTED = ("rejected", "rejected_response", "non_preferred_output")
_SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")
_JSON_MESSAGES = re.compile(r'\s*\[?\s*\{\s*"(role|content|from|value)"')


class Preference(NamedTuple):
    prompt: Prompt
    chosen: Message
    rejected: Message
    rejected_is_cut: bool = False  # It hit a token limit, so its writer never chose to stop.
    draft: str | None = None  # What the model in training said to the prompt.

    def as_record(self) -> dict[str, Any]:
        """In TRL's conversational layout, which `read_preferences` reads back."""
        extras = {
            "tools": list(self.prompt.tools),
            "rejected_is_cut": self.rejected_is_cut,
            "draft": self.draft,
        }
        return {
            "prompt": [message.as_dict() for message in self.prompt.messages],
            "chosen": [self.chosen.as_dict()],
            "rejected": [self.rejected.as_dict()],
        } | {key: value for key, value in extras.items() if value}


def read_preferences(source: Source, encoding: str | None = None) -> list[Preference]:
    """The pairs in a file, folder, data set or list, with a note of what was skipped."""
    reading = reading_of(source, ReadOptions(encoding=encoding))
    name, preferences = reading.source, list[Preference]()

    def collect(records: Iterator[Record], reading: Reading) -> list[Conversation]:
        preferences.extend(filter(None, (_preference(record, reading) for record in records)))
        return []

    reading.layout = RecordFormat("preferences", lambda *_: True, collect)
    reading.header_names = (*_CHOSEN, *_REJECTED)
    list(found_in(source, "train", reading))
    skipped = [f"{what.capitalize()}: {count:,}" for what, count in (+reading.notes).items()]
    if not preferences:
        causes = "".join(f" {line}." for line in skipped)
        raise reading.error(None, f"there is no pair of a chosen and a rejected reply.{causes}")
    note(f"Read {len(preferences):,} preference pair{'s' * (len(preferences) != 1)} from {name}.")
    for line in skipped:
        note(f"  {line}")
    return preferences


def _preference(record: Record, reading: Reading) -> Preference | None:
    names = [next((n for n in side if n in record.fields), "") for side in (_CHOSEN, _REJECTED)]
    if not all(names):
        raise reading.error(
            record.place,
            f'a preference needs the fields "chosen" and "rejected", and this has '
            f"{listing(record.fields)}. `wellspoken votes --pairs` writes votes in that layout.",
        )
    chosen, rejected = (_messages(record, name, "assistant", reading) for name in names)
    if chosen[:-1] != rejected[:-1]:
        reading.notes["pairs that differ in more than their last message, skipped"] += 1
        return None
    if any(side[-1].role != "assistant" for side in (chosen, rejected) if side):
        raise reading.error(record.place, "both sides must end with a reply by the assistant.")
    better, worse = (side[-1] if side else Message("assistant", "") for side in (chosen, rejected))
    if not (better.content or better.tool_calls):
        reading.notes["pairs whose chosen reply is empty, skipped"] += 1
        return None
    if (better.content, better.tool_calls) == (worse.content, worse.tool_calls):
        reading.notes["pairs of two equal replies, skipped"] += 1
        return None
    prompt = _prompt(record, chosen[:-1], reading)
    is_cut, draft = record.fields.get("rejected_is_cut") is True, record.fields.get("draft")
    return Preference(prompt, better, worse, is_cut, draft if isinstance(draft, str) else None)


def _prompt(record: Record, shared: list[Message], reading: Reading) -> Prompt:
    """`shared` is what both sides say before their replies. It may repeat the stated prompt."""
    given = [name for name in _PROMPTS if record.fields.get(name)]
    opens_the_chat = record.fields.get("prompt") == []
    if not (given or shared or opens_the_chat):
        raise reading.error(record.place, 'there is no "prompt" for the replies to answer.')
    if given and isinstance(request := record.fields[given[0]], Mapping) and "messages" in request:
        record, given = Record(record.place, dict(request)), ["messages"]  # OpenAI's layout.
    stated = _messages(record, given[0], "user", reading) if given else []
    if given[:1] == ["instruction"] and (detail := reading.text(record, "input").strip()):
        stated[-1] = replace(stated[-1], content=f"{stated[-1].content}\n\n{detail}")
    repeats = {each.content for each in stated} <= {each.content for each in shared}
    messages = [*_history(record, reading), *([] if repeats else stated), *shared]
    system = reading.text(record, "system") or reading.text(record, "system_prompt")
    if system and not any(each.role == "system" for each in messages):
        messages.insert(0, Message("system", system))
    return Prompt(tuple(messages), tools_of(record, reading))


def _history(record: Record, reading: Reading) -> list[Message]:
    """Earlier turns, as messages or as pairs of a question and its answer."""
    history = _value(record, "history", reading)
    if isinstance(history, list) and all(isinstance(pair, list) for pair in history):
        sides = (zip(("user", "assistant"), pair, strict=False) for pair in history)
        spelt_out = [{"role": role, "content": text} for side in sides for role, text in side]
        return turns_of(spelt_out, record.place, reading)
    return _messages(record, "history", "user", reading) if history else []


def _messages(record: Record, name: str, role: Any, reading: Reading) -> list[Message]:
    value = _value(record, name, reading)
    if role == "user" and isinstance(value, list) and all(isinstance(v, str) for v in value):
        turns = list(ending_with_user(value))
    elif isinstance(value, list | Mapping):
        turns = turns_of(value if isinstance(value, list) else [value], record.place, reading)
    elif _SPEAKER.match(text := reading.text(record, name)):
        _, *parts = _SPEAKER.split(text)
        said = zip(parts[::2], parts[1::2], strict=True)
        turns = [Message("user" if who == "Human" else "assistant", words) for who, words in said]
        if role == "user" and turns[-1].role == "assistant" and not turns[-1].content.strip():
            turns.pop()  # The cue for the reply.
    else:
        turns = [Message(role, text)]
    return [replace(turn, content=turn.content.strip()) for turn in turns]


def _value(record: Record, name: str, reading: Reading) -> Any:
    """A table's cell holds its messages as JSON."""
    value = record.fields.get(name)
    if isinstance(value, str) and _JSON_MESSAGES.match(value):
        return embedded_json(value, f"{reading.source}, {record.place}")
    return value
