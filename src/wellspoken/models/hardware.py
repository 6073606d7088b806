"""What this machine is quickest at."""

import ctypes
import platform
from typing import Literal

import torch

Precision = Literal["auto", "float32", "bfloat16"]

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def uses_bfloat16(precision: Precision) -> bool:
    """Under `auto`, only where the hardware has the instructions: emulated, it is slower."""
    if precision != "auto":
        return precision == "bfloat16"
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return best_device().type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def product_dtype(device: torch.device) -> torch.dtype:
    """The type that matrix products run in at this point of the program."""
    if torch.is_autocast_enabled(device.type):
        return torch.get_autocast_dtype(device.type)
    return torch.float32


def reuse_freed_memory() -> None:
    """Stop glibc from handing large tensors back to the kernel, which zeroes them on return."""
    if platform.libc_ver()[0] == "glibc" and best_device().type == "cpu":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
