"""The one path of `evaluate` and `compare`: find the training data, reply, and score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wellspoken.attributes import DEFAULT_VECTORS
from wellspoken.comparison.prompt_set import PromptSet, gather_prompts
from wellspoken.data import Conversation, ReadOptions, Source, has_split, read_corpus
from wellspoken.data.conversation import spoken
from wellspoken.data.speakers import alternating
from wellspoken.data.splits import merge_corpora
from wellspoken.errors import InputError
from wellspoken.evaluation import DEFAULT_SIMILARITY_MODEL, Evaluator, ScoredReplies
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.systems import Location, ServerOptions, System
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.personas.character import Character


@dataclass(frozen=True)
class Measurement:
    prompts: PromptSet
    known: list[Conversation]  # What the systems were trained on, as far as anyone can tell.
    evaluator: Evaluator
    scored: list[ScoredReplies]  # For each system.


def measure(
    locations: Sequence[Location],
    data: Source | None = None,
    *,
    train: Source | None = None,
    vectors: str = DEFAULT_VECTORS,
    similarity_model: str = DEFAULT_SIMILARITY_MODEL,
    fluency_model: str | None = None,
    persona: str | Path | None = None,
    persona_label: str | None = None,
    limit: int | None = None,
    sample: int | None = None,
    system: str | Path | None = None,
    decoding: Decoding | None = None,
    read_options: ReadOptions | None = None,
    server: ServerOptions | None = None,
) -> Measurement:
    """Everything that can be refused is read before the long work of replying."""
    prompts = gather_prompts(
        locations,
        data,
        limit=limit,
        sample=sample,
        system=system,
        read_options=read_options,
        server=server,
    )
    known = known_conversations(prompts.systems, train, read_options)
    if (
        not known
        and data is not None
        and all(has_split(data, s, read_options) for s in ("train", "test"))
    ):
        known = known_conversations([], data, read_options)
    if not known:
        note(
            "No system comes with training data, so word statistics are taken from the prompts "
            "and no pair counts as seen. To change that, add --train DATA."
        )
    character = _character(persona, persona_label, prompts.conversations or known)
    models = vectors, similarity_model, fluency_model
    evaluator = Evaluator(
        known or _tested(prompts), *models, trained=bool(known), character=character
    )
    return Measurement(
        prompts, known, evaluator, list(map(evaluator.score, prompts.replies(decoding)))
    )


def known_conversations(
    systems: Sequence[System], train: Source | None, options: ReadOptions | None
) -> list[Conversation]:
    """`train`, or else all that any of the systems trained on."""
    if train is None:
        return merge_corpora(system.training_conversations() for system in systems)
    corpus = read_corpus(train, options, "train")
    corpus.announce()
    return corpus.conversations


def _tested(prompts: PromptSet) -> list[Conversation]:
    return prompts.conversations or [
        alternating([*spoken(prompt.messages)[-1:], reference.content])
        for prompt, reference, _ in prompts.queries
    ]


def _character(
    persona: str | Path | None, label: str | None, chats: list[Conversation]
) -> "Character | None":
    if persona is None:
        if label:
            raise InputError("--persona-label names a persona of a model. Add --persona DIR.")
        return None
    from wellspoken.personas.character import Character  # Imports torch.

    return Character(persona, label, chats)
