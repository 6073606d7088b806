"""What a stage builds its examples from, and the ways in which our stages do."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from wellspoken.data import Conversation, Message, pairs_of
from wellspoken.data.preferences import Preference
from wellspoken.models.examples import Example, render, without_context
from wellspoken.models.renderer import Renderer


class Split(NamedTuple):
    """A run's training data, or its validation data."""

    conversations: Sequence[Conversation]
    examples: Sequence[Example]
    renderer: Renderer
    max_length: int
    trains: bool
    preferences: Sequence[Preference] = ()
    shares_openings: bool = False  # The model reads what a batch's examples open with only once.

    def render(self, conversations: Sequence[Conversation]) -> list[Example]:
        """Other conversations, rendered as the run's own are."""
        return render(conversations, self.renderer, self.max_length).examples


def with_context_dropout(
    examples: Sequence[Example], share: float, bare_prompt: Sequence[int], seed: int
) -> list[Example]:
    """The examples, and a share of their replies once more without context."""
    chosen = random.Random(seed).sample(examples, round(share * len(examples)))
    return [*examples, *(bare for each in chosen for bare in without_context(each, bare_prompt))]


def backward_examples(split: Split) -> list[Example]:
    """Each reply as a prompt, answered by the turn that came before it."""
    swapped = [
        Conversation((Message("user", pair.reply), Message("assistant", pair.exchange.last_turn)))
        for pair in pairs_of(split.conversations)
    ]
    return split.render(swapped)
