"""Exactly which tokens a model would train on."""

from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import Any

from wellspoken.choices import FROM_SCRATCH
from wellspoken.data import Conversation
from wellspoken.models.loading import example_length, load_config, load_tokenizer
from wellspoken.rendering.examples import Example, render, renderable
from wellspoken.rendering.renderer import Renderer
from wellspoken.rendering.template_patches import extend_template
from wellspoken.runs.folder import model_location

_EXAMPLES = 3


def preview(model: str, conversations: Sequence[Conversation]) -> dict[str, Any]:
    """As plain JSON: the counts of tokens, and the first examples' stretches of text."""
    if model in FROM_SCRATCH:
        scratch = import_module("wellspoken.research.scratch")
        tokenizer = scratch.learn_vocabulary(model, conversations)
        encoder_decoder, longest = True, scratch.POSITIONS
    else:
        location = model_location(model)
        config, tokenizer = load_config(location), load_tokenizer(location)
        encoder_decoder, longest = config.is_encoder_decoder, example_length(None, config)
    extend_template(tokenizer, conversations)
    renderer = Renderer(tokenizer, encoder_decoder)
    examples, notes = render(renderable(conversations, renderer, longest), renderer, longest)
    return {
        "model": model,
        "trained": sum(example.reply_tokens for example in examples),
        "total": sum(len(example.tokens) for example in examples),
        "notes": dict(notes),
        "examples": [
            [{"text": text, "trained": trained} for text, trained in stretches(example, renderer)]
            for example in examples[:_EXAMPLES]
        ],
    }


def stretches(example: Example, renderer: Renderer) -> list[tuple[str, bool]]:
    """The example's text in stretches, each with whether it trains."""
    borders = [0, *(border for span in example.spans for border in (span.start, span.end))]
    return [
        (str(renderer.tokenizer.decode(example.tokens[start:end].tolist())), index % 2 == 1)
        for index, (start, end) in enumerate(pairwise(borders))
        if start < end
    ]
