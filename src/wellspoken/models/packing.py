"""Running a decoder-only model on a batch's distinct tokens only.

The model sees one row with no padding, in which an opening that examples share (the system text,
or a conversation's earlier turns) stands once. Only attention needs the examples apart. It spreads
them out, or, where they share most of their tokens, masks what each may not see.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from wellspoken.models.batch import NO_TOKEN
from wellspoken.models.loading import position_limit
from wellspoken.models.probing import agrees, evaluating, ordinary_tokens

ATTENTION = "wellspoken_packed"

_BLOCK = 128
_COST_OF_A_MASK = 2  # A fused causal kernel skips half of the square, and a masked one does not.
_LONGEST_IN_BLOCKS = 1024  # Plain products keep their weights, which grow with the length squared.


class Packing(NamedTuple):
    """A path is an example that is not the opening of another. Padding points to any token."""

    tokens: Tensor  # [packed]
    origin: Tensor  # [packed]: where each packed token is in the flattened paths
    paths: Tensor  # [paths, length]: where each of their tokens is in the packed row
    place: Tensor  # [examples, length]: the same for the examples
    visible: Tensor | None  # [packed, packed]: what each token attends to, if a mask is quicker

    @classmethod
    def of(cls, tokens: Tensor) -> "Packing":
        # Sorted, a row shares the most with its neighbours, and an opening precedes what it opens.
        rows, row_of_example = tokens.unique(dim=0, return_inverse=True)
        is_path = torch.ones_like(rows[:, 0], dtype=torch.bool)
        is_path[:-1] = ((rows[:-1] != rows[1:]) & (rows[:-1] != NO_TOKEN)).any(1)
        path_of_row = is_path.cumsum(0) - is_path.long()
        rows = rows[is_path]
        is_token = rows != NO_TOKEN
        is_new = is_token.clone()
        is_new[1:] &= (rows[1:] != rows[:-1]).cumsum(1) > 0
        numbers = (is_new.flatten().cumsum(0) - 1).view_as(rows)
        paths = (numbers * is_new).cummax(0).values
        origin = is_new.flatten().nonzero()[:, 0]
        visible = None
        if _COST_OF_A_MASK * len(origin) ** 2 < rows.numel() * rows.shape[1]:
            on_path = is_token.new_zeros(len(rows), len(origin))
            on_path[is_token.nonzero()[:, 0], paths[is_token]] = True
            visible = on_path[origin // rows.shape[1]].tril_()
        return cls(rows[is_new], origin, paths, paths[path_of_row[row_of_example]], visible)

    def inputs(self) -> dict[str, Any]:
        return {
            "input_ids": self.tokens[None],
            "position_ids": (self.origin % self.paths.shape[1])[None],
            # A mask of four dimensions is passed on untouched, so none is built.
            "attention_mask": self.tokens.new_ones(1, 1, 1, 1, dtype=torch.bool),
            "packing": self,
        }


def spread(packed: Tensor, places: Tensor) -> Tensor:
    """[packed, ...] to [rows, length, ...]."""
    return packed.index_select(0, places.flatten()).unflatten(0, places.shape)


def packs(model: Any) -> bool:
    return model.config.get_text_config()._attn_implementation == ATTENTION


@torch.no_grad()
def try_packing(model: Any) -> None:
    """Switch to our attention, and keep it if packing leaves the logits as they were."""
    if not _has_plain_attention(model):
        return
    rows = ordinary_tokens(model, [[1, 3, 5, 4, 6, 2], [1, 3, 4, 7, 8, 0]])
    tokens = torch.tensor(rows, device=model.device)
    packing, config = Packing.of(tokens), model.config.get_text_config()

    def packed() -> Tensor:
        kept = packing.place.flatten()
        return model(**packing.inputs(), use_cache=False, logits_to_keep=kept).logits[0]

    with evaluating(model):
        expected = model(input_ids=tokens, attention_mask=tokens >= 0, use_cache=False).logits
        own, config._attn_implementation = config._attn_implementation, ATTENTION
        if not agrees(packed, expected.flatten(0, 1)):
            config._attn_implementation = own


def _has_plain_attention(model: Any) -> bool:
    """Windows and chunks would not show in a short probe."""
    config = model.config.get_text_config()
    return (
        not model.config.is_encoder_decoder
        and getattr(model, "_supports_attention_backend", False)
        and config._attn_implementation == "sdpa"
        and set(getattr(config, "layer_types", None) or ()) <= {"full_attention"}
        and not 0 < (getattr(config, "sliding_window", None) or 0) < position_limit(config)
    )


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
    dtype, visible = value.dtype, packing.visible
    query, key = query.to(dtype), key.to(dtype)
    if visible is None:
        query, key, value = (
            spread(each[0].transpose(0, 1), packing.paths).transpose(1, 2)
            for each in (query, key, value)
        )
    # On a CPU, fused attention gains nothing from bfloat16, and plain products more than double.
    if query.is_cpu and dtype == torch.bfloat16 and query.shape[2] <= _LONGEST_IN_BLOCKS:
        output = attention_in_blocks(
            query, key, value, options.get("scaling"), options.get("dropout", 0.0), visible
        )
    else:
        mask = None if visible is None else visible[None, None]
        output, _ = sdpa_attention_forward(module, query, key, value, mask, **options)
    if visible is None:
        output = output.flatten(0, 1).index_select(0, packing.origin)[None]
    return output, None


def attention_in_blocks(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    scaling: float | None = None,
    dropout: float = 0.0,
    visible: Tensor | None = None,
) -> Tensor:
    """Causal attention by plain products, a block of queries at a time to skip what is masked."""
    rows, heads, length, width = query.shape
    key, value = key.flatten(0, 1), value.flatten(0, 1)
    sharing = rows * heads // len(key)  # Query heads that use the same keys.
    blocks = []
    for start in range(0, length, _BLOCK):
        end = min(start + _BLOCK, length)
        mask = query.new_full((end - start, end), -torch.inf)
        mask = (
            mask.triu(start + 1)
            if visible is None
            else mask.masked_fill(visible[start:end, :end], 0)
        )
        asking = query[:, :, start:end].reshape(len(key), -1, width)
        scores = torch.baddbmm(
            mask.repeat(sharing, 1), asking, key[:, :end].mT, alpha=scaling or width**-0.5
        )
        weights = nn.functional.dropout(scores.softmax(-1), dropout)
        blocks.append((weights @ value[:, :end]).view(rows, heads, end - start, -1).transpose(1, 2))
    return torch.cat(blocks, dim=1)


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
