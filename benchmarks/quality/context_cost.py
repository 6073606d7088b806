"""Does a model use its context? The nats per reply token that another pair's context costs."""

import random

import torch

from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import best_device
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.models.loading import load_model, load_tokenizer, position_limit
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import Example, render
from wellspoken.rendering.renderer import Renderer


def context_cost(run, conversations):
    """For an encoder-decoder, whose examples hold one reply each."""
    backbone = Backbone(load_model(run / "model").to(best_device()))
    renderer = Renderer(load_tokenizer(run / "model"), encoder_decoder=True)
    limit = position_limit(backbone.model.config)
    examples = render(conversations, renderer, limit).examples
    contexts = [example.tokens[: example.spans[0].start] for example in examples]
    replies = [example.tokens[example.spans[0].start :] for example in examples]
    shuffled = random.Random(0).sample(contexts, len(contexts))
    mismatched = list(map(Example.of, shuffled, replies))
    return (_nats(backbone, mismatched) - _nats(backbone, examples)) / sum(map(len, replies))


@torch.no_grad()
def _nats(backbone, examples):
    examples, total = sorted(examples, key=lambda example: example.spans[0].start), 0.0
    for start in range(0, len(examples), 256):
        batch = collate(examples[start : start + 256]).to(backbone.device)
        total += token_loss(backbone, backbone(batch).tokens, batch.targets).total
    return float(total)
