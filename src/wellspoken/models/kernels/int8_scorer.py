"""The likelihood of many short texts under a Llama, with two thirds of its products in 8 bits.

A model's states have a few huge values, beside which 8 bits would round the rest away. So the
states are rotated, which spreads those out, and the weights are rotated to match (as in QuaRot).
A normalised state then looks like unit noise, and one fixed step suits all of them. What attention
and the gate give out has no fixed size, and is multiplied in bfloat16.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

from wellspoken.models.kernels.packing import Packing, spread
from wellspoken.rendering.batch import NO_TOKEN

_STEP, _ZERO = 1 / 32, 128  # So a byte spans four standard deviations each way.
_ROWS_OF_LOGITS = 128

Tokens = Sequence[int]


def scores_in_int8(model: Any) -> bool:
    """Whether `Int8Scorer` suits the model, and this processor has the instructions for it."""
    return (
        model.device.type == "cpu"
        and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        and hasattr(torch.ops.onednn, "qlinear_pointwise")
        and model.config.model_type == "llama"
        and not (model.config.attention_bias or model.config.mlp_bias)
    )


class Int8Scorer:
    """A rounded copy of the model. SmolLM2-135M's log probabilities move by about 0.1."""

    @torch.no_grad()
    def __init__(self, model: Any) -> None:
        decoder, width = model.get_decoder(), model.config.hidden_size
        noise = torch.randn(width, width, generator=torch.Generator().manual_seed(0))
        self._rotation = rotation = torch.linalg.qr(noise).Q.bfloat16()
        self._embed, self._angles = decoder.embed_tokens, decoder.rotary_emb
        self._layers = [_Layer(layer, rotation) for layer in decoder.layers]
        head = model.get_output_embeddings().weight
        # What all tokens share changes no probability, and would only use up the bits.
        self._head = _Int8Linear(head - head.mean(0), decoder.norm, rotation)

    @torch.inference_mode()
    def log_probs(self, prompts: Sequence[Tokens], replies: Sequence[Tokens]) -> Tensor:
        """Of each token of the replies, end to end. It is quickest for pairs of like length."""
        rows = [torch.tensor([*p, *r][:-1]) for p, r in zip(prompts, replies, strict=True)]
        packing = Packing.of(pad_sequence(rows, True, NO_TOKEN))
        hidden = (self._embed(packing.tokens).bfloat16() @ self._rotation).float()
        cos, sin = self._angles(hidden, packing.positions[None])
        turns = torch.complex(cos, sin)[0, :, None].chunk(2, -1)[0]
        places = [packing.place[n, len(prompts[n]) - 1 : len(row)] for n, row in enumerate(rows)]
        for layer in self._layers:
            kept = torch.cat(places) if layer is self._layers[-1] else slice(None)
            hidden = layer(hidden, packing, turns, kept)
        states = self._head.rounded(hidden).split(_ROWS_OF_LOGITS)
        targets = torch.tensor([token for reply in replies for token in reply])[:, None]
        parts = zip(states, targets.split(_ROWS_OF_LOGITS), strict=True)
        return torch.cat([self._head(s).log_softmax(1).gather(1, own)[:, 0] for s, own in parts])


class _Layer:
    def __init__(self, layer: Any, rotation: Tensor) -> None:
        attention, mlp, width = layer.self_attn, layer.mlp, layer.self_attn.head_dim
        parts = [p.weight for p in (attention.q_proj, attention.k_proj, attention.v_proj)]
        self._heads = [len(each) // width for each in parts]
        # The values that a position turns together go side by side, as one complex number.
        parts[:2] = (p.unflatten(0, (-1, 2, width // 2)).transpose(1, 2) for p in parts[:2])
        joined = torch.cat([each.flatten(0, -2) for each in parts])
        self._qkv = _Int8Linear(joined, layer.input_layernorm, rotation)
        self._gate, self._up = (
            _Int8Linear(each.weight, layer.post_attention_layernorm, rotation)
            for each in (mlp.gate_proj, mlp.up_proj)
        )
        self._out, self._down = (
            rotation.T @ each.weight.bfloat16() for each in (attention.o_proj, mlp.down_proj)
        )

    def __call__(
        self, hidden: Tensor, packing: Packing, turns: Tensor, kept: Tensor | slice
    ) -> Tensor:
        """Changes `hidden`, [packed, width], to its `kept` rows' next states.

        `turns` is [packed, 1, half of a head's width].
        """
        heads = self._qkv(self._qkv.rounded(hidden)).unflatten(1, (sum(self._heads), -1))
        torch.view_as_complex(heads[:, : -self._heads[2]].unflatten(2, (-1, 2))).mul_(turns)
        query, key, value = spread(heads, packing.paths).transpose(1, 2).split(self._heads, 1)
        attended = scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        by_token = attended.transpose(1, 2).flatten(2).flatten(0, 1).bfloat16()
        hidden = hidden[kept].add_(
            linear(by_token.index_select(0, packing.origin[kept]), self._out)
        )

        normed = self._gate.rounded(hidden)
        gate = self._gate(normed, torch.bfloat16, then="swish")
        return hidden.add_(linear(gate.mul_(self._up(normed, torch.bfloat16)), self._down))


class _Int8Linear:
    """An RMS norm and the linear layer after it, for rotated states.

    The operator is the one that torch's compiler uses. Unlike `_int_mm`, it scales its own result.
    """

    def __init__(self, weight: Tensor, norm: Any, rotation: Tensor) -> None:
        rotated = ((weight * norm.weight).bfloat16() @ rotation).float()
        scales = rotated.abs().amax(1).clamp(min=1e-30) / 127
        whole = rotated.div_(scales[:, None]).round_().to(torch.int8)
        zeros = torch.zeros(len(scales), dtype=torch.long)
        self._weight = torch.ops.onednn.qlinear_prepack(whole, None), scales, zeros
        self._epsilon = norm.variance_epsilon

    def rounded(self, states: Tensor) -> Tensor:
        """Normalised, as bytes."""
        squares = torch.linalg.vector_norm(states, dim=1, keepdim=True).square_()
        scale = (squares / states.shape[1] + self._epsilon).rsqrt_() / _STEP
        return (states * scale).add_(_ZERO + 0.5).clamp_(0, 255).to(torch.uint8)

    def __call__(
        self, rounded: Tensor, dtype: torch.dtype = torch.float32, then: str = "none"
    ) -> Tensor:
        return torch.ops.onednn.qlinear_pointwise(
            rounded, _STEP, _ZERO, *self._weight, None, 1.0, 0, dtype, then, [], ""
        )
