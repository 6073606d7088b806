"""Conversations to examples, rendered once for all stages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING

from wellspoken.data import Conversation, Pair, pairs_of
from wellspoken.rendering.examples import render
from wellspoken.rendering.renderer import Renderer
from wellspoken.terminal import note
from wellspoken.training.objective import Settings, Split

if TYPE_CHECKING:
    from wellspoken.personas.character import Character


@dataclass
class PreparedData:
    train: Split
    valid: Split
    pairs: list[Pair]  # The training replies and tool calls, by `Span.pair`.
    character: "Character | None"

    def fingerprint(self) -> str:
        """A checksum of the training tokens, and of which among them are tool calls."""
        digest = blake2b(digest_size=16)
        for example in self.train.examples:
            digest.update(example.tokens.tobytes())
            digest.update("".join(f"{s.start}," for s in example.spans if s.calls).encode())
        return digest.hexdigest()


def prepare(
    train: Sequence[Conversation],
    valid: Sequence[Conversation],
    renderer: Renderer,
    settings: Settings,
    max_length: int,
    vectors: str,
    character: "Character | None" = None,
) -> PreparedData:
    bins = settings.label_replies((train, valid), vectors, character)
    training = render(train, renderer, max_length, bins[0])
    validation = render(valid, renderer, max_length, bins[1])
    _announce(training.notes + validation.notes, max_length)
    return PreparedData(
        Split(train, training.examples, renderer, max_length, trains=True),
        Split(valid, validation.examples, renderer, max_length, trains=False),
        pairs_of(train, with_calls=True),
        character,
    )


def _announce(notes: Counter[str], max_length: int) -> None:
    for what, count in notes.items():
        note(f"  {what.capitalize()}: {count:,}")
    if any("fit" in what or "limit" in what for what in notes):
        note(f"  The length limit is {max_length:,} tokens (--max-length).")
