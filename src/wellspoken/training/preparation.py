"""Conversations to examples: attribute bins and tokens, each computed once."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from wellspoken.attributes import Scorers
from wellspoken.data import Conversation, Message, Pair, pairs_of
from wellspoken.models.examples import Example, render, without_context
from wellspoken.models.renderer import Renderer
from wellspoken.objectives.base import Settings
from wellspoken.personas.character import Character
from wellspoken.terminal import note


@dataclass
class Prepared:
    train: list[Example]
    valid: list[Example]
    scorers: Scorers | None
    character: Character | None
    pairs: list[Pair]
    backward: tuple[list[Example], list[Example]]  # to train and to validate on, if a stage does

    def fingerprint(self) -> str:
        digest = blake2b(digest_size=16)
        for example in self.train:
            digest.update(example.tokens.tobytes())
        return digest.hexdigest()


def prepare(
    train: Sequence[Conversation],
    valid: Sequence[Conversation],
    renderer: Renderer,
    settings: Settings,
    max_length: int,
    vectors: str,
    character: Character | None = None,
) -> Prepared:
    scorers, train_bins, valid_bins = None, None, None
    if names := settings.binned_attributes():
        scorers = Scorers.fit(train, [name for name in names if name != "character"], vectors)
        train_scores = _scores(scorers, train)
        scorers.fit_bins(train_scores)
        train_bins, valid_bins = scorers.bins(train_scores), scorers.bins(_scores(scorers, valid))
        if character is not None and "character" in names:
            train_odds, valid_odds = (
                character.log_odds([pair.reply for pair in pairs_of(chats)])
                for chats in (train, valid)
            )
            place, border = names.index("character"), np.median(train_odds)
            train_bins = np.insert(train_bins, place, train_odds > border, axis=1)
            valid_bins = np.insert(valid_bins, place, valid_odds > border, axis=1)
    training = render(train, renderer, max_length, train_bins)
    validation = render(valid, renderer, max_length, valid_bins)
    announce(training.notes + validation.notes, max_length)
    backward: tuple[list[Example], list[Example]] = [], []
    if any(stage.backward for stage in settings.stages()):
        backward = _backward(train, renderer, max_length), _backward(valid, renderer, max_length)
    examples = training.examples, validation.examples
    return Prepared(*examples, scorers, character, pairs_of(train), backward)


def announce(notes: Counter[str], max_length: int) -> None:
    for what, count in notes.items():
        note(f"  {what.capitalize()}: {count:,}")
    if any("fit" in what or "limit" in what for what in notes):
        note(f"  The length limit is {max_length:,} tokens (--max-length).")


def with_context_dropout(
    examples: list[Example], share: float, bare_prompt: Sequence[int], seed: int
) -> list[Example]:
    """The examples, and a share of their replies once more without context."""
    chosen = random.Random(seed).sample(examples, round(share * len(examples)))
    return examples + [bare for each in chosen for bare in without_context(each, bare_prompt)]


def _backward(chats: Sequence[Conversation], renderer: Renderer, max_length: int) -> list[Example]:
    """Each reply as a prompt, answered by the turn that came before it."""
    swapped = [
        Conversation((Message("user", pair.reply), Message("assistant", pair.exchange.last_turn)))
        for pair in pairs_of(chats)
    ]
    return render(swapped, renderer, max_length).examples


def _scores(scorers: Scorers, conversations: Sequence[Conversation]) -> np.ndarray:
    return scorers.score([pair.exchange for pair in pairs_of(conversations)])
