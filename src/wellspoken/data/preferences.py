"""A better and a worse reply to one prompt, as votes and preference data sets give them."""

from collections.abc import Iterator
from math import inf
from typing import Any, NamedTuple

from wellspoken.data.conversation import Conversation, Message, Prompt
from wellspoken.data.corpus import Source, found_in, is_redacted, reading_of, spelled_out
from wellspoken.data.files.archives import unpacked
from wellspoken.data.formats import preference
from wellspoken.data.formats.oasst import OASST, Forest
from wellspoken.data.formats.preference import CHOSEN, PLAIN, REJECTED
from wellspoken.data.formats.verdicts import objection, prompt_key, rank_of
from wellspoken.data.options import REDACTION, ReadOptions
from wellspoken.data.reading import Reading, Record, RecordFormat, peek
from wellspoken.terminal import note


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


def read_preferences(source: Source, options: ReadOptions | None = None) -> list[Preference]:
    """The pairs in a file, folder, data set or list, with a note of what was skipped.

    Of the `options`, only the encoding and the redaction apply.
    """
    given = options or ReadOptions()
    reading = reading_of(source, ReadOptions(**given.stated(("encoding", *REDACTION))))
    name, preferences = reading.source, list[Preference]()

    def collect(records: Iterator[Record], reading: Reading) -> list[Conversation]:
        preferences.extend(filter(None, _pairs(records, reading)))
        return []

    reading.layout = RecordFormat("preferences", lambda *_: True, collect)
    reading.header_names = (*CHOSEN, *REJECTED, "label", "rank")
    with unpacked(source) as local:
        for found in found_in(local, "train", reading):
            list(found.conversations)  # A reader runs only once it is asked for them.
    if is_redacted(source, given):
        preferences = _redacted(preferences, reading)
    skipped = spelled_out(reading.notes)
    if not preferences:
        causes = "".join(f" {line}." for line in skipped)
        raise reading.error(None, f"there is no pair of a chosen and a rejected reply.{causes}")
    note(f"Read {len(preferences):,} preference pair{'s' * (len(preferences) != 1)} from {name}.")
    for line in (*reading.remarks, *skipped):
        note(f"  {line}")
    return preferences


def _pairs(records: Iterator[Record], reading: Reading) -> Iterator[Preference | None]:
    (first,), records = peek(records)
    if OASST.matches(first.fields, reading.options):
        return _best_and_worst_answers(Forest(records, reading))
    if not first.first_of(REJECTED) and first.fields.keys() & {"label", "kto_tag", "rank"}:
        return _paired_by_prompt(records, reading)
    return (_stated_pair(record, reading) for record in records)


def _best_and_worst_answers(forest: Forest) -> Iterator[Preference]:
    links = forest.reachable()
    for identity in links:
        ranked = [each for each in forest.answers.get(identity, []) if forest.rank(each) < inf]
        if len(ranked) < 2 or forest.turn(ranked[0]).role != "assistant":
            continue
        context = []
        while identity:
            context.append(forest.turn(identity))
            identity = links[identity].parent
        yield Preference(
            Prompt(tuple(context[::-1])), forest.turn(ranked[0]), forest.turn(ranked[-1])
        )


def _paired_by_prompt(records: Iterator[Record], reading: Reading) -> Iterator[Preference | None]:
    """Rows that each judge or rank one reply. Each worse one meets the best to its prompt."""
    rivals: dict[str, list[Record]] = {}
    for record in records:
        rivals.setdefault(prompt_key(record, reading), []).append(record)

    def standing(record: Record) -> tuple[bool, float]:
        return bool(objection(record.fields)), rank_of(record.fields) or 0

    for group in rivals.values():
        best = min(group, key=standing)
        worse = [
            each for each in group if standing(each) > standing(best) and not standing(best)[0]
        ]
        reading.notes["rows with no better or worse reply to their prompt, skipped"] += (
            len(group) - len(worse) - bool(worse)
        )
        for each in worse:
            rejected = {"rejected": each.fields.get(each.first_of(PLAIN))}
            yield _stated_pair(Record(each.place, best.fields | rejected), reading)


def _redacted(preferences: list[Preference], reading: Reading) -> list[Preference]:
    from wellspoken.data.privacy.redaction import redact  # Slow to import.

    chats = [Conversation((*p.prompt.messages, p.chosen, p.rejected)) for p in preferences]
    done = redact(chats, reading.options, finds_public=False)  # A prompt may come many times.
    reading.notes.update(done.notes)
    reading.remarks += done.remarks
    swapped = (chat.turns for chat in done.conversations)
    return [
        Preference(Prompt(tuple(prompt), pair.prompt.tools), chosen, rejected, pair.rejected_is_cut)
        for pair, (*prompt, chosen, rejected) in zip(preferences, swapped, strict=True)
    ]


def _stated_pair(record: Record, reading: Reading) -> Preference | None:
    names = preference.side_names(record, reading)
    chosen, rejected = (preference.messages_in(record, n, "assistant", reading) for n in names)
    if len(rejected) == 1 and names[0] not in CHOSEN:
        rejected = chosen[:-1] + rejected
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
    prompt = preference.prompt_in(record, chosen[:-1], reading, besides=names[0])
    is_cut, draft = record.fields.get("rejected_is_cut") is True, record.fields.get("draft")
    return Preference(prompt, better, worse, is_cut, draft if isinstance(draft, str) else None)
