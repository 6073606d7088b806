"""Exactly which tokens a model would train on."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from wellspoken.data import Conversation
from wellspoken.models import scratch
from wellspoken.models.examples import Example, render
from wellspoken.models.loading import load_config, load_tokenizer
from wellspoken.models.renderer import Renderer
from wellspoken.training import defaults
from wellspoken.training.run_folder import model_location


class Preview(NamedTuple):
    notes: dict[str, int]
    trained_tokens: int
    total_tokens: int
    examples: list[list[tuple[str, bool]]]  # Stretches of text, and whether each trains.


def preview(model: str | Path, conversations: Sequence[Conversation], limit: int = 3) -> Preview:
    if str(model) in scratch.FROM_SCRATCH:
        renderer = Renderer(scratch.learn_vocabulary(str(model), conversations), True)
        longest = scratch.POSITIONS
    else:
        location = model_location(model)
        config = load_config(location)
        renderer = Renderer(load_tokenizer(location), config.is_encoder_decoder)
        longest = defaults.max_length(None, config)
    examples, notes = render(conversations, renderer, longest)
    return Preview(
        dict(notes),
        sum(example.reply_tokens for example in examples),
        sum(len(example.tokens) for example in examples),
        [stretches(example, renderer) for example in examples[:limit]],
    )


def stretches(example: Example, renderer: Renderer) -> list[tuple[str, bool]]:
    borders = [0, *(border for span in example.spans for border in (span.start, span.end))]
    return [
        (str(renderer.tokenizer.decode(example.tokens[start:end].tolist())), index % 2 == 1)
        for index, (start, end) in enumerate(pairwise(borders))
        if start < end
    ]
