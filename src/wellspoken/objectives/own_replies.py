"""Replies that the model writes during training, and what it makes of given ones."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch, collate
from wellspoken.models.decoding import Step, decode, likeliest
from wellspoken.models.examples import Example
from wellspoken.models.loading import position_limit

Tokens = Sequence[int]

_NEW_TOKENS = 24


def some(batch: Batch, count: int) -> list[int]:
    """A random few of the batch's replies."""
    return torch.randperm(len(batch.row))[:count].tolist()


def prompts_of(batch: Batch, chosen: Sequence[int]) -> list[list[int]]:
    return [batch.tokens[batch.row[each], : batch.start[each]].tolist() for each in chosen]


def replies_of(batch: Batch, chosen: Sequence[int]) -> list[list[int]]:
    return [batch.targets[batch.reply == each].tolist() for each in chosen]


def sampled(step: Step) -> Tensor:
    return torch.multinomial(step.logits.softmax(-1), 1)[:, 0]


def write(
    backbone: Backbone,
    prompts: Sequence[Tokens],
    stop_token: int,
    choose: Callable[[Step], Tensor] = likeliest,
) -> list[list[int]]:
    """The start of the model's reply to each prompt, without dropout."""
    new_tokens = min(_NEW_TOKENS, position_limit(backbone.model.config) // 2)
    fitted, training = (
        [backbone.fitted(prompt, new_tokens) for prompt in prompts],
        backbone.training,
    )
    written = decode(backbone.eval().model, fitted, [stop_token], new_tokens, choose)
    backbone.train(training)
    return written


def joined(backbone: Backbone, prompts: Sequence[Tokens], replies: Sequence[Tokens]) -> Batch:
    longest = position_limit(backbone.model.config) - (not backbone.encoder_decoder)
    pairs = zip(prompts, (reply[:longest] for reply in replies), strict=True)
    examples = [Example.of(backbone.fitted(prompt, len(reply)), reply) for prompt, reply in pairs]
    return collate(examples).to(backbone.device)


def token_log_likelihoods(backbone: Backbone, batch: Batch) -> Tensor:
    logits = backbone.logits(backbone(batch).tokens).float()
    return -torch.nn.functional.cross_entropy(logits, batch.targets, reduction="none")


def log_likelihoods(
    backbone: Backbone, prompts: Sequence[Tokens], replies: Sequence[Tokens], mean: bool = False
) -> Tensor:
    """The log of p(reply | prompt) for each pair; with `mean`, per token."""
    batch = joined(backbone, prompts, replies)
    tokens = token_log_likelihoods(backbone, batch)
    sums = tokens.new_zeros(len(prompts)).index_add(0, batch.reply, tokens)
    return sums / batch.length if mean else sums
