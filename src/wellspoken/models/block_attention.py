"""Attention for a CPU, a block of queries at a time: no padding is read, and no weights are kept.

It uses plain products, since torch's fused kernel gains nothing from bfloat16 there.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from wellspoken.models.packing import Block


def attention_by_block(
    query: Tensor, key: Tensor, value: Tensor, blocks: Sequence[Block], scaling: float | None = None
) -> Tensor:
    """Each is [packed, heads, width], as is the result. Keys and values may have fewer heads."""
    with torch.autocast("cpu", enabled=False):
        return _ByBlock.apply(query, key, value, blocks, scaling or query.shape[-1] ** -0.5)


class _Attended(NamedTuple):
    query: Tensor  # [key heads, queries * sharing, width], with the scaling
    key: Tensor  # [key heads, keys, width]
    value: Tensor
    weights: Tensor  # [key heads, queries * sharing, keys]

    @classmethod
    def of(cls, block: Block, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> Self:
        query = _grouped(query[block.rows], key.shape[1]) * scaling
        key, value = (each.index_select(0, block.seen).transpose(0, 1) for each in (key, value))
        scores, (queries, masked) = query @ key.mT, block.mask.shape
        scores.unflatten(1, (queries, -1))[..., -masked:].add_(block.mask[:, None])
        return cls(query, key, value, scores.softmax(-1))


def _grouped(states: Tensor, heads: int) -> Tensor:
    """[queries, heads * sharing, width] to [heads, queries * sharing, width]."""
    return states.unflatten(1, (heads, -1)).transpose(0, 1).flatten(1, 2)


def _ungrouped(states: Tensor, rows: slice) -> Tensor:
    return states.unflatten(1, (rows.stop - rows.start, -1)).transpose(0, 1).flatten(1, 2)


class _ByBlock(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, blocks: Sequence[Block], scaling: float
    ) -> Tensor:
        ctx.save_for_backward(query, key, value)
        ctx.layout = blocks, scaling
        output = query.new_empty(*query.shape[:2], value.shape[2])
        for block in blocks:
            own = _Attended.of(block, query, key, value, scaling)
            output[block.rows] = _ungrouped(own.weights @ own.value, block.rows)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (query, key, value), (blocks, scaling) = ctx.saved_tensors, ctx.layout
        # A shared opening's gradient is a sum over many blocks, which 16 bits would round away.
        wide = torch.promote_types(query.dtype, torch.float32)
        for_query = torch.empty_like(query)
        for_key, for_value = (each.new_zeros(each.shape, dtype=wide) for each in (key, value))
        for block in blocks:
            own = _Attended.of(block, query, key, value, scaling)
            given = _grouped(gradient[block.rows], key.shape[1])
            for_scores = (given @ own.value.mT).mul_(own.weights)
            for_scores.addcmul_(own.weights, for_scores.sum(-1, keepdim=True), value=-1)
            for_query[block.rows] = _ungrouped(for_scores @ own.key, block.rows)
            for_key.index_add_(0, block.seen, _by_token(for_scores.mT @ own.query, wide))
            for_value.index_add_(0, block.seen, _by_token(own.weights.mT @ given, wide))
        return for_query.mul_(scaling), for_key, for_value, None, None


def _by_token(states: Tensor, dtype: torch.dtype) -> Tensor:
    return states.transpose(0, 1).contiguous().to(dtype)
