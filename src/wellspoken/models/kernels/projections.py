"""Linear layers that do not keep their input for the backward pass, but what it was made from.

A norm or a gate is cheap to work out twice, and what it leaves behind is most of a step's memory.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from wellspoken.models.hardware import product_dtype
from wellspoken.models.kernels.int8_matmul import Int8Rows, int8_input_gradient, int8_outputs
from wellspoken.models.kernels.matmul import product
from wellspoken.models.quantization import WideningLinear


class _Weights(NamedTuple):
    matrix: Tensor  # [outputs, inputs]
    bias: Tensor | None
    down: Tensor | None = None  # An adapter's, [rank, inputs]
    up: Tensor | None = None  # [outputs, rank], with the adapter's scaling


def can_project(layer: Any) -> bool:
    """Whether it is a plain linear layer, with at most one plain adapter."""
    if hasattr(layer, "lora_A"):
        return (
            list(layer.lora_A) == layer.active_adapters == ["default"]
            and not (layer.lora_variant or layer.lora_bias["default"] or layer.merged)
            and not layer.disable_adapters
            and isinstance(layer.lora_dropout["default"], nn.Identity)
            and can_project(layer.base_layer)
        )
    return type(layer) in (nn.Linear, WideningLinear)


def project(
    layers: Sequence[nn.Module], make_input: Callable[..., Tensor], *sources: Tensor
) -> tuple[Tensor, ...]:
    """Each layer's output for `make_input(*sources)`, which is [tokens, inputs].

    Layers that have `int8` weights train through those, and validate through their own.
    """
    device = sources[0].device
    dtype = product_dtype(device, otherwise=sources[0].dtype)
    weights = chain.from_iterable(map(_weights_of, layers))
    has_int8 = torch.is_grad_enabled() and hasattr(layers[0], "int8")
    int8 = [layer.int8 for layer in layers] if has_int8 else None
    return _Projections.apply(make_input, len(sources), dtype, int8, *sources, *weights)


def _weights_of(layer: Any) -> _Weights:
    if not hasattr(layer, "lora_A"):
        return _Weights(layer.weight, layer.bias)
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    return _Weights(layer.weight, layer.bias, down, up * layer.scaling["default"])


def _by_layer(values: Sequence[Any]) -> list[_Weights]:
    size = len(_Weights._fields)
    return [_Weights(*values[start : start + size]) for start in range(0, len(values), size)]


def _cast(weights: _Weights, dtype: torch.dtype) -> _Weights:
    """All but the matrix, which `product` casts a part at a time."""
    rest = (None if each is None else each.to(dtype) for each in weights[1:])
    return _Weights(weights.matrix, *rest)


class _Projections(torch.autograd.Function):
    """The tensors are `count` sources, and then the fields of each layer's `_Weights`."""

    @staticmethod
    def forward(
        ctx: Any,
        make_input: Callable[..., Tensor],
        count: int,
        dtype: torch.dtype,
        int8: list[Int8Rows] | None,
        *tensors: Any,
    ) -> tuple[Tensor, ...]:
        ctx.make_input, ctx.count, ctx.dtype, ctx.int8 = make_input, count, dtype, int8
        ctx.save_for_backward(*tensors)
        inputs = make_input(*tensors[:count]).to(dtype)
        layers = [_cast(each, dtype) for each in _by_layer(tensors[count:])]
        if int8:
            outputs = int8_outputs(inputs, int8)
        else:
            outputs = [product(inputs, each.matrix.T) for each in layers]
        return tuple(_completed(*each, inputs) for each in zip(outputs, layers, strict=True))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        tensors, needed, count = ctx.saved_tensors, ctx.needs_input_grad[4:], ctx.count
        sources = [tensors[index].detach().requires_grad_(needed[index]) for index in range(count)]
        with torch.enable_grad():
            inputs = ctx.make_input(*sources).to(ctx.dtype)
        for_inputs, for_weights = None, list[Tensor | None]()
        if inputs.requires_grad and ctx.int8:
            for_inputs = int8_input_gradient(gradients, ctx.int8)
        layers = zip(gradients, _by_layer(tensors[count:]), _by_layer(needed[count:]), strict=True)
        for gradient, stored, wanted in layers:
            matrix, _, down, up = _cast(stored, ctx.dtype)
            narrow = None if up is None else gradient @ up
            if inputs.requires_grad and not ctx.int8:
                for_inputs = product(gradient, matrix, onto=for_inputs)
            if inputs.requires_grad and narrow is not None and down is not None:
                product(narrow, down, onto=for_inputs)
            for_weights += [
                product(gradient.T, inputs) if wanted.matrix else None,
                gradient.sum(0) if wanted.bias else None,
                None if narrow is None else narrow.T @ inputs,
                None if down is None else gradient.T @ (inputs @ down.T),
            ]
        if inputs.requires_grad:
            inputs.backward(for_inputs)
        return None, None, None, None, *(source.grad for source in sources), *for_weights


def _completed(output: Tensor, weights: _Weights, inputs: Tensor) -> Tensor:
    """The matrix's `output`, with the adapter's and the bias added in place."""
    if weights.down is not None and weights.up is not None:
        product(inputs @ weights.down.T, weights.up.T, onto=output)
    return output if weights.bias is None else output.add_(weights.bias)
