"""Conversations to examples: attribute bins and tokens, each computed once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np

from wellspoken.attributes import Scorers
from wellspoken.data import Conversation, Pair, pairs_of
from wellspoken.models.examples import render
from wellspoken.models.renderer import Renderer
from wellspoken.objectives.base import Settings
from wellspoken.objectives.parts.examples import Split
from wellspoken.terminal import note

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
    pairs = [pairs_of(chats, with_calls=True) for chats in (train, valid)]
    bins: Sequence[np.ndarray | None] = [None, None]
    if names := settings.binned_attributes():
        scorers = Scorers.fit(train, [name for name in names if name != "character"], vectors)
        bins = _bins(pairs, scorers, character, names)
    training = render(train, renderer, max_length, bins[0])
    validation = render(valid, renderer, max_length, bins[1])
    _announce(training.notes + validation.notes, max_length)
    return PreparedData(
        Split(train, training.examples, renderer, max_length, trains=True),
        Split(valid, validation.examples, renderer, max_length, trains=False),
        pairs[0],
        character,
    )


def _bins(
    splits: list[list[Pair]], scorers: Scorers, character: "Character | None", names: list[str]
) -> list[np.ndarray]:
    """[pairs, attributes] for each split. The first split's spoken replies set the borders."""
    spoken = [row for row, pair in enumerate(splits[0]) if pair.message.is_spoken] or slice(None)
    scores = [scorers.score([pair.exchange for pair in pairs]) for pairs in splits]
    scorers.fit_bins(scores[0][spoken])
    bins = list(map(scorers.bins, scores))
    if character is None or "character" not in names:
        return bins
    odds = [
        character.log_odds([p.reply for p in pairs], [p.context for p in pairs]) for pairs in splits
    ]
    place, border = names.index("character"), np.median(odds[0][spoken])
    return [np.insert(b, place, o > border, axis=1) for b, o in zip(bins, odds, strict=True)]


def _announce(notes: Counter[str], max_length: int) -> None:
    for what, count in notes.items():
        note(f"  {what.capitalize()}: {count:,}")
    if any("fit" in what or "limit" in what for what in notes):
        note(f"  The length limit is {max_length:,} tokens (--max-length).")
