"""Attention within a packed row, where each token sees only the tokens before it on its path.

`try_packing` makes a model use it, and `attend` picks one of three kernels: FlashAttention for
ragged rows on a GPU, a block of queries at a time on a CPU, and else torch's own over padded rows.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.attention import varlen
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from wellspoken.models.kernels.packing import Block, Packing, spread
from wellspoken.models.kernels.probing import agrees, evaluating, ordinary_tokens
from wellspoken.models.loading import position_limit

ATTENTION = "wellspoken_packed"

_CAUSAL = (-1, 0)  # As a window: any number of tokens back, and none ahead.
_WORK_WORTH_A_CALL = 2**20  # Pairs of a query and a key, times their width.


def packs(model: Any) -> bool:
    return _attention_of(model) == ATTENTION


@torch.no_grad()
def try_packing(model: Any) -> None:
    """Switch to our attention, and keep it if packing leaves the logits as they were."""
    if not _has_plain_attention(model):
        return
    rows = ordinary_tokens(model, [[1, 3, 5, 4, 6, 2], [1, 3, 4, 7, 8, 0]])
    tokens = torch.tensor(rows, device=model.device)
    packing = Packing.of(tokens)

    def packed() -> Tensor:
        kept = packing.place.flatten()
        return model(**packing.inputs(), use_cache=False, logits_to_keep=kept).logits[0]

    with evaluating(model):
        expected = model(input_ids=tokens, attention_mask=tokens >= 0, use_cache=False).logits
        _set_attention(model, ATTENTION)
        if not agrees(packed, expected.flatten(0, 1)):
            _set_attention(model, "sdpa")


def _has_plain_attention(model: Any) -> bool:
    """Windows and chunks would not show in a short probe."""
    config = model.config.get_text_config()
    return (
        not model.config.is_encoder_decoder
        and model.is_backend_compatible()
        and _attention_of(model) == "sdpa"
        and set(getattr(config, "layer_types", None) or ()) <= {"full_attention"}
        and not 0 < (getattr(config, "sliding_window", None) or 0) < position_limit(config)
    )


def _attention_of(model: Any) -> str | None:
    # `transformers` has a public setter but no getter, and a caller's own choice must stand.
    return getattr(model.config.get_text_config(), "_attn_implementation", None)


def _set_attention(model: Any, name: str) -> None:
    """For text alone, in a model that also reads images."""
    config, text = model.config, model.config.get_text_config()
    parts = {part: name for part in config.sub_configs if getattr(config, part) is text}
    model.set_attn_implementation(parts or name)


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    packing: Packing | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if packing is None:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    query, key, value = (each[0].transpose(0, 1).to(value.dtype) for each in (query, key, value))
    output = attend(query, key, value, packing, options.get("scaling"), options.get("dropout", 0.0))
    return output[None], None


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    packing: Packing,
    scaling: float | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """Each is [packed, heads, width], as is the result. Keys and values may have fewer heads."""
    shapes = query.shape[1:], key.shape[1:], value.shape[1:]
    if query.is_cuda and not dropout and _has_ragged_kernel(query.device, query.dtype, *shapes):
        return ragged_attention(query, key, value, packing, scaling)
    work_on_a_path = packing.paths.shape[1] ** 2 * shapes[0].numel()
    if query.is_cpu and not dropout and work_on_a_path >= _WORK_WORTH_A_CALL:
        return attention_by_block(query, key, value, packing.blocks, scaling)
    return _padded_attention(query, key, value, packing, scaling, dropout)


def _padded_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    packing: Packing,
    scaling: float | None = None,
    dropout: float = 0.0,
) -> Tensor:
    """Right on any device, and the only kernel with dropout."""
    visible = packing.visible
    query, key, value = (
        (spread(each, packing.paths) if visible is None else each[None]).transpose(1, 2)
        for each in (query, key, value)
    )
    if not query.is_cpu:
        key, value = _as_many_heads(key, query), _as_many_heads(value, query)
    output = nn.functional.scaled_dot_product_attention(
        query, key, value, visible, dropout, visible is None, scale=scaling, enable_gqa=True
    ).transpose(1, 2)
    return output.flatten(0, 1).index_select(0, packing.origin) if visible is None else output[0]


def _as_many_heads(states: Tensor, query: Tensor) -> Tensor:
    """Not every fused kernel of a GPU lets queries share a head of keys."""
    sharing = query.shape[1] // states.shape[1]
    return states if sharing == 1 else states.repeat_interleave(sharing, 1)


def ragged_attention(
    query: Tensor, key: Tensor, value: Tensor, packing: Packing, scaling: float | None = None
) -> Any:
    """FlashAttention for rows of unlike length. A path asks with the tokens that it adds.

    The kernel lines up the ends of queries and keys, so those see all of a shared opening.
    """
    seen, query_ends, key_ends = packing.ragged
    longest = packing.paths.shape[1]
    key, value = (_as_many_heads(each.index_select(0, seen), query) for each in (key, value))
    layout = query_ends, key_ends, longest, longest
    return varlen.varlen_attn(query, key, value, *layout, scale=scaling, window_size=_CAUSAL)


@cache
@torch.no_grad()
def _has_ragged_kernel(device: torch.device, dtype: torch.dtype, *shapes: torch.Size) -> bool:
    """It needs 16 bits, a recent GPU and heads of a usual width."""
    packing = Packing.of(torch.tensor([[1, 2, 3, 4], [1, 2, 5, 6]])).to(device)
    random = torch.Generator().manual_seed(0)
    query, key, value = (
        torch.randn(len(packing.tokens), *shape, generator=random).to(device, dtype)
        for shape in shapes
    )
    expected = _padded_attention(query, key, value, packing)
    return agrees(lambda: ragged_attention(query, key, value, packing), expected)


def attention_by_block(
    query: Tensor, key: Tensor, value: Tensor, blocks: Sequence[Block], scaling: float | None = None
) -> Tensor:
    """For a CPU: a block of queries at a time, which reads no padding and keeps no weights.

    It uses plain matmuls, as torch's fused kernel gains nothing from bfloat16 there.
    """
    with torch.autocast("cpu", enabled=False):
        return _ByBlock.apply(query, key, value, blocks, scaling or query.shape[-1] ** -0.5)


class _ByBlock(torch.autograd.Function):
    """The backward pass works each block's weights out again."""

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


class _Attended(NamedTuple):
    query: Tensor  # [key heads, queries * sharing, width], with the scaling
    key: Tensor  # [key heads, keys, width]
    value: Tensor
    weights: Tensor  # [key heads, queries * sharing, keys]

    @classmethod
    def of(cls, block: Block, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> Self:
        query = _grouped(query[block.rows], key.shape[1]) * scaling
        # Heads first in memory too, or each product would make a slower copy of its own.
        key, value = (
            each.index_select(0, block.seen).transpose(0, 1).contiguous() for each in (key, value)
        )
        scores, (queries, masked) = query @ key.mT, block.mask.shape
        scores.unflatten(1, (queries, -1))[..., -masked:].add_(block.mask[:, None])
        return cls(query, key, value, scores.softmax(-1))


def _grouped(states: Tensor, heads: int) -> Tensor:
    """[queries, heads * sharing, width] to [heads, queries * sharing, width]."""
    return states.unflatten(1, (heads, -1)).transpose(0, 1).flatten(1, 2).contiguous()


def _ungrouped(states: Tensor, rows: slice) -> Tensor:
    return states.unflatten(1, (rows.stop - rows.start, -1)).transpose(0, 1).flatten(1, 2)


def _by_token(states: Tensor, dtype: torch.dtype) -> Tensor:
    return states.transpose(0, 1).contiguous().to(dtype)
