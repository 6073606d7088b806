"""Our own pass through a model shaped like Llama: the same states, for less time and memory.

It reads the model's weights and changes nothing in it, so replying and export are the model's own.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from wellspoken.models.hardware import product_dtype
from wellspoken.models.kernels.attention import attend, packs
from wellspoken.models.kernels.int8_matmul import BLOCK, int8_weights
from wellspoken.models.kernels.packing import Packing
from wellspoken.models.kernels.projections import can_project, project
from wellspoken.models.memory import trim_before
from wellspoken.models.quantization import as_one_matrix

_FAMILIES = {"llama", "mistral", "qwen2", "qwen3"}


def has_fused_layers(model: Any) -> bool:
    config, decoder = model.config, model.get_decoder()
    if config.model_type not in _FAMILIES:
        return False
    parts = dict(decoder.layers.named_modules())
    return (
        type(decoder).__module__.startswith("transformers.models.")
        and config.hidden_act == "silu"
        and not config.attention_dropout
        and not any(map(_is_hooked, (model, decoder, decoder.norm, *parts.values())))
        and all(can_project(part) for name, part in parts.items() if name.endswith("_proj"))
    )


def _is_hooked(module: Any) -> bool:
    """Whether it has a hook, an objective's for instance, that our pass would silently skip."""
    try:  # torch has no public way to list hooks.
        hooks = *module._forward_pre_hooks.values(), *module._forward_hooks.values()
    except AttributeError:
        return True
    return any(hook not in (as_one_matrix, trim_before) for hook in hooks)  # We do their work.


def train_in_int8(model: Any) -> None:
    """Give frozen bfloat16 layers a copy in 8 bits, for our passes that work out a gradient."""
    if not (packs(model) and has_fused_layers(model)):
        return
    parts = model.get_decoder().layers.named_modules()
    layers = [part for name, part in parts if name.endswith("_proj")]
    if not any(each.weight.requires_grad or each.in_features % BLOCK for each in layers):
        for layer in layers:
            layer.int8 = int8_weights(layer.weight)


def fused_states(model: Any, packing: Packing) -> Tensor:
    """What the output layer would get, as [packed, width]."""
    decoder = model.get_decoder()
    hidden = _embedded(decoder.embed_tokens, packing.tokens)
    dtype = product_dtype(hidden.device, otherwise=hidden.dtype)
    angles = decoder.rotary_emb(hidden, packing.positions[None])
    cos, sin = (each[0, :, None].to(dtype) for each in angles)
    for layer in decoder.layers:
        run = partial(_layer, layer, packing, cos, sin)
        is_checkpointed = layer.gradient_checkpointing and torch.is_grad_enabled()
        hidden = checkpoint(run, hidden, use_reentrant=False) if is_checkpointed else run(hidden)
    return _norm(decoder.norm)(hidden, decoder.norm.weight)


def _embedded(table: Any, tokens: Tensor) -> Tensor:
    is_plain = type(table) is torch.nn.Embedding and not _is_hooked(table)
    if is_plain and table.weight.grad_dtype == torch.bfloat16 != table.weight.dtype:
        return _Lookup.apply(table.weight, tokens, table.padding_idx)
    return table(tokens)


def _layer(layer: Any, packing: Packing, cos: Tensor, sin: Tensor, hidden: Tensor) -> Tensor:
    if layer.gradient_checkpointing and hidden.is_cpu:
        trim_before(layer, (hidden,))
    attention, mlp = layer.self_attn, layer.mlp
    parts = attention.q_proj, attention.k_proj, attention.v_proj
    norm = layer.input_layernorm
    query, key, value = (
        each.unflatten(1, (-1, attention.head_dim))
        for each in project(parts, _norm(norm), hidden, norm.weight)
    )
    if hasattr(attention, "q_norm"):
        query = _norm(attention.q_norm)(query, attention.q_norm.weight).to(value.dtype)
        key = _norm(attention.k_norm)(key, attention.k_norm.weight).to(value.dtype)
    query, key = _Rotary.apply(query, cos, sin), _Rotary.apply(key, cos, sin)
    attended = attend(query, key, value, packing, attention.scaling)
    hidden = _added(hidden, *project([attention.o_proj], lambda each: each.flatten(1), attended))

    norm = layer.post_attention_layernorm
    gate, up = project([mlp.gate_proj, mlp.up_proj], _norm(norm), hidden, norm.weight)
    return _added(hidden, *project([mlp.down_proj], _gated, gate, up))


def _added(hidden: Tensor, change: Tensor) -> Tensor:
    """In place, unless that would round the sum."""
    return change.add_(hidden) if change.dtype == hidden.dtype else hidden + change


def _gated(gate: Tensor, up: Tensor) -> Tensor:
    return functional.silu(gate).mul_(up)


def _norm(norm: Any) -> Any:
    return lambda states, weight: _RmsNorm.apply(states, weight, norm.variance_epsilon)


class _Lookup(torch.autograd.Function):
    """For a table whose gradient is in bfloat16. Autograd would make all of it in float32 first."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, tokens: Tensor, padding: int | None) -> Tensor:
        ctx.shape, ctx.tokens, ctx.padding = table.shape, tokens, padding
        return table[tokens]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        rows, places = ctx.tokens.unique(return_inverse=True)
        sums = gradient.new_zeros(len(rows), ctx.shape[1]).index_add_(0, places, gradient)
        for_table = gradient.new_zeros(ctx.shape, dtype=torch.bfloat16)
        for_table[rows] = sums.bfloat16()
        if ctx.padding is not None:
            for_table[ctx.padding] = 0
        return for_table, None, None


class _RmsNorm(torch.autograd.Function):
    """In float32, with half of the passes over the states that autograd would make."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        length = torch.linalg.vector_norm(states, dim=-1, keepdim=True, dtype=torch.float32)
        scale = (length.square_() / states.shape[-1] + epsilon).rsqrt_()
        ctx.save_for_backward(states, weight, scale)
        return (states * scale).mul_(weight).to(states.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
        states, weight, scale = ctx.saved_tensors
        normed = states * scale
        both = normed * gradient
        for_weight = both.flatten(0, -2).sum(0) if ctx.needs_input_grad[1] else None
        along = (both @ weight.float())[..., None] / -len(weight)
        return normed.mul_(along).addcmul_(gradient, weight).mul_(scale), for_weight, None


class _Rotary(torch.autograd.Function):
    """Its gradient is the same turn, backwards."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ctx.save_for_backward(cos, sin)
        return _turned(states, cos, sin, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        cos, sin = ctx.saved_tensors
        return _turned(gradient, cos, sin, -1), None, None


def _turned(states: Tensor, cos: Tensor, sin: Tensor, direction: int) -> Tensor:
    turned, half = states * cos, states.shape[-1] // 2
    turned[..., :half].addcmul_(states[..., half:], sin[..., :half], value=-direction)
    turned[..., half:].addcmul_(states[..., :half], sin[..., half:], value=direction)
    return turned
