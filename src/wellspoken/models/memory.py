"""How much memory there is, and how much was used. All in bytes."""

import ctypes
import gc
import mmap
import platform

import psutil
import torch
from transformers.modeling_layers import GradientCheckpointingLayer

_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_TOKENS_IN_A_STEP = 128


def release_memory() -> None:
    """Give back what the last model held. Mapped weights cannot reuse the allocator's own."""
    gc.collect()
    torch.cuda.empty_cache()
    trim_heap()


def trim_heap() -> None:
    """Return the gaps between live tensors, which glibc keeps and seldom manages to reuse."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def trim_between_layers(model: torch.nn.Module) -> None:
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            layer.register_forward_pre_hook(trim_before)
            # The backward pass runs a layer's parts again, but not its own hooks.
            next(layer.children()).register_forward_pre_hook(trim_before)


def trim_before(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    """Trade a little time for the gaps, except in a step of replying, which reuses its blocks."""
    if torch.is_grad_enabled() or (inputs and inputs[0].shape[:-1].numel() > _TOKENS_IN_A_STEP):
        trim_heap()


def discard_pages(tensor: torch.Tensor) -> None:
    """Free a tensor that is never read again, although the rest of its file stays mapped."""
    start = -(-tensor.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    length = (tensor.data_ptr() + tensor.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if platform.system() == "Linux" and tensor.is_contiguous() and length > 0:
        place = ctypes.c_void_p(start), ctypes.c_size_t(length)
        ctypes.CDLL(None).madvise(*place, mmap.MADV_DONTNEED)


def device_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    if device.type == "mps":  # It shares the computer's memory, and gets only a part of it.
        return torch.mps.recommended_max_memory()
    return psutil.virtual_memory().total


def resident_memory() -> int:
    return psutil.Process().memory_info().rss


def peak_memory(device: torch.device) -> int:
    """The most that this process has held on the device."""
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    if device.type == "mps":  # It keeps what it has once taken.
        return torch.mps.driver_allocated_memory()
    if platform.system() == "Windows":
        return psutil.Process().memory_info().peak_wset
    import resource  # Not on Windows.

    unit = 1 if platform.system() == "Darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
