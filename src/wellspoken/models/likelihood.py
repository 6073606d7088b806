"""How likely a model finds given replies. Training's loss, with its gradient fused in, is apart."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from wellspoken.models.backbone import Backbone
from wellspoken.models.loading import position_limit
from wellspoken.rendering.batch import Batch, collate
from wellspoken.rendering.examples import Example

Tokens = Sequence[int]
Result = TypeVar("Result")

_LOGITS_PER_CHUNK = {"cpu": 2**24}
_LOGITS_PER_CHUNK_ELSEWHERE = 2**27
_CHUNKS_KEPT = 4


def token_log_probs(backbone: Backbone, batch: Batch) -> Tensor:
    """The natural log of each of `batch.targets`' probability, as [reply tokens]."""
    return log_probs_of(backbone, backbone(batch).tokens, batch.targets[:, None])[:, 0]


def log_probs_of(backbone: Backbone, states: Tensor, tokens: Tensor) -> Tensor:
    """From [positions, width] states, the log probabilities of [positions, choices] tokens."""

    def of(rows: slice) -> Tensor:
        return backbone.logits(states[rows]).float().log_softmax(1).gather(1, tokens[rows])

    return torch.cat(recomputed(of, chunks(states, backbone.vocabulary_size), kept=_CHUNKS_KEPT))


def reply_log_probs(
    backbone: Backbone, prompts: Sequence[Tokens], replies: Sequence[Tokens], mean: bool = False
) -> Tensor:
    """The natural log of p(reply | prompt) for each pair, as [pairs]; with `mean`, per token.

    All pairs go through the model as one batch, which reads an opening that prompts share once.
    """
    batch = batch_of(backbone, prompts, replies)
    tokens = token_log_probs(backbone, batch)
    sums = tokens.new_zeros(len(prompts)).index_add(0, batch.reply, tokens)
    return sums / batch.length if mean else sums


def batch_of(backbone: Backbone, prompts: Sequence[Tokens], replies: Sequence[Tokens]) -> Batch:
    """The pairs on the model's device. A prompt that is too long loses its start."""
    limit, shared = position_limit(backbone.model.config), not backbone.encoder_decoder
    examples = []
    for prompt, whole in zip(prompts, replies, strict=True):
        reply = whole[: limit - 1 if shared else limit]
        room = limit - len(reply) if shared else limit
        examples.append(Example.of(prompt[-room:], reply))
    return collate(examples).to(backbone.device)


def chunks(states: Tensor, vocabulary_size: int) -> list[slice]:
    """Equal runs of positions, each few enough for its logits to be held at once."""
    budget = _LOGITS_PER_CHUNK.get(states.device.type, _LOGITS_PER_CHUNK_ELSEWHERE)
    count = -(-len(states) * vocabulary_size // budget)
    size = -(-len(states) // count)
    return [slice(start, start + size) for start in range(0, len(states), size)]


def recomputed(work: Callable[[slice], Result], runs: list[slice], kept: int = 1) -> list[Result]:
    """`work` on each run. Only the last few have their logits `kept` for the backward pass."""
    early = runs[:-kept] if torch.is_grad_enabled() else []
    results = [checkpoint(work, rows, use_reentrant=False) for rows in early]
    return results + [work(rows) for rows in runs[len(early) :]]
