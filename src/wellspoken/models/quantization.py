"""Holding weights that do not train in as little memory as the run allows."""

from collections import Counter
from importlib.util import find_spec
from typing import Any

import torch
from accelerate import PartialState
from torch import Tensor, nn

from wellspoken.choices import Quantization
from wellspoken.errors import InputError
from wellspoken.models.adapters import adaptable_layers
from wellspoken.models.kernels.matmul import product
from wellspoken.models.loading import load_config, load_model, stored_dtype
from wellspoken.models.memory import discard_pages, release_memory


def load_frozen(name: str, dtype: torch.dtype, quantize: Quantization | None) -> Any:
    """The model for products in `dtype`. Its linear layers may be held in fewer bits than that."""
    if quantize and not find_spec("bitsandbytes"):
        raise InputError("4-bit weights are an extra. In a clone, run: pip install '.[quantize]'")
    stored = stored_dtype(load_config(name))
    model = load_model(name, stored if quantize or dtype == torch.float32 else dtype)
    model.requires_grad_(False)
    if quantize:
        _quantize(model, dtype)
    elif model.dtype != dtype:
        for layer in adaptable_layers(model).values():
            if type(layer) is nn.Linear:
                layer.__class__ = WideningLinear
    if model.dtype != dtype:
        _cast_the_rest(model, dtype)
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            layer.register_forward_pre_hook(as_one_matrix)
    return model


def as_one_matrix(_: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    """For other strides, torch copies a frozen weight for each row: up to 1,000 times as slow."""
    return inputs[0].flatten(0, -2).contiguous().view(inputs[0].shape)


def _cast_the_rest(model: Any, dtype: torch.dtype) -> None:
    held = model.dtype
    for layer in model.modules():
        for name, weight in layer.named_parameters(recurse=False):
            is_spared = name == "weight" and isinstance(layer, WideningLinear)
            if weight.dtype == held and not is_spared:
                weight.data = weight.data.to(dtype)


class WideningLinear(nn.Linear):
    """Holds 16 bits, and computes in 32."""

    def forward(self, inputs: Tensor) -> Tensor:
        rows = _WidenedProduct.apply(inputs.float().flatten(0, -2), self.weight)
        outputs = rows.unflatten(0, inputs.shape[:-1])
        return outputs if self.bias is None else outputs + self.bias


class _WidenedProduct(torch.autograd.Function):
    """Widens the weight again on the way back, where autograd would keep the wide copy."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(weight)
        return product(inputs, weight.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return product(gradient, ctx.saved_tensors[0]), None


def _quantize(model: Any, dtype: torch.dtype) -> None:
    """NF4, as in QLoRA (Dettmers et al. 2023).

    A layer at a time: on a CPU, `transformers` takes three times the 16-bit model's memory for it.
    """
    from bitsandbytes.nn import LinearNF4, Params4bit

    fragile = set(model._keep_in_fp32_modules or ())
    uses = Counter(weight for _, weight in model.named_parameters(remove_duplicate=False))
    for name, layer in adaptable_layers(model).items():
        if fragile.intersection(name.split(".")) or uses[layer.weight] > 1:
            continue
        weight = layer.weight.data if isinstance(layer, nn.Linear) else layer.weight.data.T
        outputs, inputs = weight.shape
        small = LinearNF4(inputs, outputs, bias=False, compute_dtype=dtype, device="meta")
        small.weight = Params4bit(weight, requires_grad=False, quant_type="nf4", module=small)
        small.bias = layer.bias
        # Or the first validation repacks the weights in a layout that passes no gradient.
        small.support_avx512bf16_for_cpu = False
        model.set_submodule(name, small.to(PartialState().device))
        discard_pages(layer.weight)
    model.to(PartialState().device)  # The 4-bit layers are there already.
    model.is_loaded_in_4bit = True  # `peft` chooses its layers by this.
    release_memory()
