"""What this machine is quickest at."""

from typing import get_args

import torch
from torch import Tensor

from wellspoken.choices import Precision, chosen_device
from wellspoken.errors import unknown


def best_device() -> torch.device:
    found = chosen_device() or torch.accelerator.current_accelerator(check_available=True)
    return torch.device(found or "cpu")


def dtype_of(precision: Precision) -> torch.dtype:
    """`auto` is bfloat16 only where the hardware has the instructions: emulated, it is slower."""
    if precision not in get_args(Precision):
        raise unknown("precision", precision, get_args(Precision))
    if precision != "auto":
        return getattr(torch, precision)
    if best_device().type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = best_device().type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if is_native else torch.float32


def computing_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    """Within it, matrix products run in `dtype`."""
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)


def product_dtype(device: torch.device, otherwise: torch.dtype = torch.float32) -> torch.dtype:
    """The type that matrix products run in at this point of the program."""
    if torch.is_autocast_enabled(device.type):
        return torch.get_autocast_dtype(device.type)
    return otherwise


def aligned(weight: Tensor, dtype: torch.dtype) -> Tensor:
    """`weight` in `dtype`, with zero rows added: a GPU's fast products need a multiple of 8."""
    spare = -len(weight) % 8 if weight.is_cuda else 0
    cast = weight.to(dtype)
    return torch.cat([cast, cast.new_zeros(spare, *cast.shape[1:])]) if spare else cast
