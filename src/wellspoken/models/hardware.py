"""What this machine is quickest at."""

from typing import Literal

import torch
from torch import Tensor

Precision = Literal["auto", "float32", "bfloat16"]


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def uses_bfloat16(precision: Precision) -> bool:
    """Under `auto`, only where the hardware has the instructions: emulated, it is slower."""
    if precision != "auto":
        return precision == "bfloat16"
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return best_device().type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def product_dtype(device: torch.device) -> torch.dtype:
    """The type that matrix products run in at this point of the program."""
    if torch.is_autocast_enabled(device.type):
        return torch.get_autocast_dtype(device.type)
    return torch.float32


def aligned(weight: Tensor, dtype: torch.dtype) -> Tensor:
    """`weight` in `dtype`, with zero rows added: a GPU's fast products need a multiple of 8."""
    spare = -len(weight) % 8 if weight.is_cuda else 0
    cast = weight.to(dtype)
    return torch.cat([cast, cast.new_zeros(spare, *cast.shape[1:])]) if spare else cast
