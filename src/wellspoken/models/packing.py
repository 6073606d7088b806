"""Running a decoder-only model on a batch's distinct tokens only.

The model sees one row with no padding, in which an opening that all examples share (usually the
system text) stands once. Only attention needs the examples apart, so it alone spreads them out.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from wellspoken.models.batch import NO_TOKEN

ATTENTION = "wellspoken_packed"

_BLOCK = 128
_LONGEST_IN_BLOCKS = 1024  # Plain products keep their weights, which grow with the length squared.


class Packing(NamedTuple):
    place: Tensor  # [examples, length]: where each token is in the packed row
    origin: Tensor  # [packed]: where each packed token is in the flattened examples

    @classmethod
    def of(cls, tokens: Tensor) -> "Packing":
        shared = (tokens == tokens[0]).all(0).cumprod(0).bool()
        kept = tokens != NO_TOKEN
        kept[1:] &= ~shared
        place = (kept.flatten().cumsum(0) - 1).view_as(tokens)
        return cls(torch.where(shared, place[0], place), kept.flatten().nonzero()[:, 0])

    def inputs(self, tokens: Tensor) -> dict[str, Any]:
        return {
            "input_ids": tokens.flatten()[self.origin][None],
            "position_ids": (self.origin % tokens.shape[1])[None],
            # A mask of four dimensions is passed on untouched, so none is built.
            "attention_mask": tokens.new_ones(1, 1, 1, 1, dtype=torch.bool),
            "packing": self,
        }

    def spread(self, packed: Tensor) -> Tensor:
        """[packed, ...] to [examples, length, ...]. Padding repeats the token before it."""
        return packed.index_select(0, self.place.flatten()).unflatten(0, self.place.shape)


def may_pack(model: Any) -> bool:
    """Whether all the model's layers are plain causal attention that we can stand in for."""
    config = model.config
    return (
        not config.is_encoder_decoder
        and getattr(model, "_supports_attention_backend", False)
        and config._attn_implementation in ("sdpa", ATTENTION)
        and set(getattr(config, "layer_types", None) or ()) <= {"full_attention"}
        and not getattr(config, "sliding_window", None)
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
    dtype = value.dtype
    query, key, value = (
        packing.spread(x[0].transpose(0, 1).to(dtype)).transpose(1, 2) for x in (query, key, value)
    )
    # On a CPU, fused attention gains nothing from bfloat16, and plain products more than double.
    if query.is_cpu and dtype == torch.bfloat16 and packing.place.shape[1] <= _LONGEST_IN_BLOCKS:
        output = attention_in_blocks(
            query, key, value, options.get("scaling"), options.get("dropout", 0.0)
        )
    else:
        output, _ = sdpa_attention_forward(module, query, key, value, None, **options)
    return output.flatten(0, 1).index_select(0, packing.origin)[None], None


def attention_in_blocks(
    query: Tensor, key: Tensor, value: Tensor, scaling: float | None = None, dropout: float = 0.0
) -> Tensor:
    """Causal attention by plain products, a block of queries at a time to skip what is masked."""
    rows, heads, length, width = query.shape
    key, value = key.flatten(0, 1), value.flatten(0, 1)
    sharing = rows * heads // len(key)  # Query heads that use the same keys.
    blocks = []
    for start in range(0, length, _BLOCK):
        end = min(start + _BLOCK, length)
        mask = query.new_full((end - start, end), -torch.inf).triu(start + 1).repeat(sharing, 1)
        asking = query[:, :, start:end].reshape(len(key), -1, width)
        scores = torch.baddbmm(mask, asking, key[:, :end].mT, alpha=scaling or width**-0.5)
        weights = nn.functional.dropout(scores.softmax(-1), dropout)
        blocks.append((weights @ value[:, :end]).view(rows, heads, end - start, -1).transpose(1, 2))
    return torch.cat(blocks, dim=1)


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
