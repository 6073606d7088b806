"""`--redact`: each conversation's personal details, swapped for made-up ones of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from wellspoken.data.conversation import Conversation
from wellspoken.data.options import ReadOptions
from wellspoken.data.privacy.finding import (
    KINDS,
    Finder,
    speakers_of,
    spelt_out,
    texts_of,
    with_texts,
)
from wellspoken.data.privacy.names import Tagger
from wellspoken.data.privacy.stand_ins import StandIns
from wellspoken.data.privacy.swaps import Swap
from wellspoken.data.reading import Reading

NAMES_MODEL = "dslim/bert-base-NER"


@dataclass(frozen=True)
class Redacted:
    conversations: list[Conversation]
    notes: Counter[str]
    remarks: list[str]
    swaps: list[Swap]
    public: tuple[str, ...]


def redact(
    conversations: Sequence[Conversation],
    options: ReadOptions,
    *,
    keeps_speakers: bool = False,
    finds_public: bool = True,
    is_app_export: bool = False,
) -> Redacted:
    """The same input gives the same stand-ins, so that a run can resume."""
    finder = Finder(conversations, options, _tagger(options.names_model))
    counts = Counter[str]()
    swapped = [_redacted(each, finder, counts, keeps_speakers) for each in conversations]
    notes = Counter({f"{name}, swapped for made-up ones": counts[k] for k, name in KINDS.items()})
    return Redacted(swapped, +notes, [], [], ())


def redacted(conversations: Sequence[Conversation], reading: Reading) -> list[Conversation]:
    result = redact(conversations, reading.options, keeps_speakers=reading.as_script)
    reading.notes.update(result.notes)
    return result.conversations


def _tagger(model: str | None) -> Tagger | None:
    if model and model.casefold() == "none":
        return None
    from wellspoken.data.privacy.tagger import tagged_names  # Imports torch.

    return partial(tagged_names, model or NAMES_MODEL)


def _redacted(
    conversation: Conversation, finder: Finder, counts: Counter[str], keeps_speakers: bool
) -> Conversation:
    """A persona model `keeps_speakers`, as their names are what it is to tell."""
    find, texts = finder.within(conversation), texts_of(conversation)
    speakers = [] if keeps_speakers else speakers_of(conversation)
    details = {text: find(text) for text in {*texts, *speakers}}
    real = {
        text[start:end].casefold() for text, found in details.items() for start, end, _ in found
    }
    stand_ins = StandIns("\n".join(texts), real)
    counts.update(kind for kind, _ in {d for text in texts for d in spelt_out(text, details[text])})

    def rewrite(text: str) -> str:
        pieces, done, after_name = [], 0, False
        for start, end, kind in details[text]:
            is_surname = after_name and text[done:start] == " "
            pieces += [text[done:start], stand_ins.of(kind, text[start:end], is_surname)]
            done, after_name = end, kind == "name"
        return "".join([*pieces, text[done:]])

    names = {name: rewrite(name) for name in speakers}
    turns = (
        replace(with_texts(t, rewrite), name=names.get(t.name or "", t.name))
        for t in conversation.turns
    )
    return replace(conversation, turns=tuple(turns))
