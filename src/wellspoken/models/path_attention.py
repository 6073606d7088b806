"""Attention for a CPU, a path at a time: no padding is worked on, and no weights are kept.

It uses plain products, since torch's fused kernel gains nothing from bfloat16 there.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from wellspoken.models.packing import Ragged

_BLOCK = 96  # Queries at once. Fewer skip more of what is masked, and more make quicker products.


def attention_by_path(
    query: Tensor, key: Tensor, value: Tensor, ragged: Ragged, scaling: float | None = None
) -> Tensor:
    """Each is [packed, heads, width], as is the result. Keys and values may have fewer heads."""
    with torch.autocast("cpu", enabled=False):
        return _ByPath.apply(query, key, value, ragged, scaling or query.shape[-1] ** -0.5)


class _Block(NamedTuple):
    """A run of one path's queries, whose own keys are the last of those that it sees."""

    rows: slice  # in the packed row
    seen: Tensor  # [keys]: the same
    query: Tensor  # [key heads, queries * sharing, width], with the scaling
    key: Tensor  # [key heads, keys, width]
    value: Tensor
    weights: Tensor  # [key heads, queries * sharing, keys]


def _blocks(
    query: Tensor, key: Tensor, value: Tensor, ragged: Ragged, scaling: float
) -> Iterator[_Block]:
    heads, sharing = key.shape[1], query.shape[1] // key.shape[1]
    later = query.new_full((_BLOCK, _BLOCK), -torch.inf).triu(1).repeat_interleave(sharing, 0)
    paths = ragged.seen.split(ragged.key_ends.diff().tolist())
    for path, (first, last) in zip(paths, pairwise(ragged.query_ends.tolist()), strict=True):
        keys, values = (each.index_select(0, path).transpose(0, 1) for each in (key, value))
        for start in range(first, last, _BLOCK):
            size = min(_BLOCK, last - start)
            rows, end = slice(start, start + size), len(path) - (last - start - size)
            asking = _grouped(query[rows], heads) * scaling
            scores = asking @ keys[:, :end].mT
            scores[..., -size:] += later[: size * sharing, :size]
            yield _Block(
                rows, path[:end], asking, keys[:, :end], values[:, :end], scores.softmax(-1)
            )


def _grouped(states: Tensor, heads: int) -> Tensor:
    """[queries, heads * sharing, width] to [heads, queries * sharing, width]."""
    return states.unflatten(1, (heads, -1)).transpose(0, 1).flatten(1, 2)


def _ungrouped(states: Tensor, rows: slice) -> Tensor:
    return states.unflatten(1, (rows.stop - rows.start, -1)).transpose(0, 1).flatten(1, 2)


class _ByPath(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, ragged: Ragged, scaling: float
    ) -> Tensor:
        ctx.save_for_backward(query, key, value)
        ctx.layout = ragged, scaling
        output = query.new_empty(*query.shape[:2], value.shape[2])
        for block in _blocks(query, key, value, ragged, scaling):
            output[block.rows] = _ungrouped(block.weights @ block.value, block.rows)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (query, key, value), (ragged, scaling) = ctx.saved_tensors, ctx.layout
        # A shared opening's gradient is a sum over many blocks, which 16 bits would round away.
        wide = torch.promote_types(query.dtype, torch.float32)
        for_query = torch.empty_like(query)
        for_key, for_value = (each.new_zeros(each.shape, dtype=wide) for each in (key, value))
        for block in _blocks(query, key, value, ragged, scaling):
            given = _grouped(gradient[block.rows], key.shape[1])
            for_scores = (given @ block.value.mT).mul_(block.weights)
            for_scores.addcmul_(block.weights, for_scores.sum(-1, keepdim=True), value=-1)
            for_query[block.rows] = _ungrouped(for_scores @ block.key, block.rows)
            for_key.index_add_(0, block.seen, _by_token(for_scores.mT @ block.query, wide))
            for_value.index_add_(0, block.seen, _by_token(block.weights.mT @ given, wide))
        return for_query.mul_(scaling), for_key, for_value, None, None


def _by_token(states: Tensor, dtype: torch.dtype) -> Tensor:
    return states.transpose(0, 1).contiguous().to(dtype)
