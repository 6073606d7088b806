"""A pretend GPU, on which an operation that mixes devices fails as it would on a real one.

Its tensors are ordinary ones whose storage carries a mark, so views and tied weights behave as
usual. It calls itself Apple's MPS, so the code takes the paths of a device that is not CUDA.
It cannot show autocast or gradient checkpointing, which look at the real device.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from accelerate.state import AcceleratorState
from torch import Tensor
from torch.autograd.graph import _engine_run_backward
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

DEVICE, HOST = torch.device("mps", 0), torch.device("cpu")
MEMORY = 2**33

_MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "view_as", "expand_as"}
_INDEXING = {"__getitem__", "__setitem__"}


def _tensors(values):
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _is_there(tensor):
    return hasattr(tensor.untyped_storage(), "is_on_device")


def _place(result, there):
    for storage in (each.untyped_storage() for each in _tensors([result])):
        if there:
            storage.is_on_device = True
        else:
            vars(storage).pop("is_on_device", None)
    return result


class _Device(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            return _attribute(function, *args)
        if name == "backward":  # Called as usual, it would leave our own formulas unchecked.
            with self, _Gradients():
                slopes = (torch.ones_like(args[0]),)
                return _engine_run_backward(args, slopes, False, False, (), True, True)
        if name in ("to", "cpu"):
            return _moved(args[0], *(args[1:] if name == "to" else [HOST]), **kwargs)
        given = list(_tensors([*args, *kwargs.values()]))
        there = any(map(_is_there, given))
        if there and name in ("numpy", "__array__"):
            raise TypeError("Cannot convert a tensor on the device to numpy.")
        if kwargs.get("device") is not None and name != "_parse_to":
            kind = torch.device(kwargs["device"]).type
            there, kwargs["device"] = kind == DEVICE.type, HOST if kind == DEVICE.type else kind
            result = function(*args, **kwargs)
            return _place(result.clone() if any(result is t for t in given) else result, there)
        # As on CUDA, a single number may be on the host, and so may an index.
        checked = given[:1] if name in _INDEXING else given
        if there and name not in _MAY_MIX and any(t.ndim and not _is_there(t) for t in checked):
            raise RuntimeError(f"{name} got tensors on two devices.")
        if name in _MAY_MIX:
            return function(*args, **kwargs)
        return _place(function(*args, **kwargs), there)


class _Gradients(TorchDispatchMode):
    """Autograd's own formulas are out of sight, and make their tensors beside the weights."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            result = operation(*args, **(kwargs or {}))
            held = {each.untyped_storage()._cdata for each in _tensors(args)}
            _place([t for t in _tensors([result]) if t.untyped_storage()._cdata not in held], True)
        return result


def _attribute(getter, tensor):
    answers = {"device": DEVICE, "is_cpu": False, "is_mps": True}
    name = getter.__self__.__name__
    return answers[name] if name in answers and _is_there(tensor) else getter(tensor)


def _moved(tensor, *args, copy=False, **kwargs):
    device, dtype, without_wait, _ = torch._C._nn._parse_to(*args, **kwargs)
    there = _is_there(tensor) if device is None else device.type == DEVICE.type
    if args and isinstance(args[0], Tensor):
        there = _is_there(args[0])
    crosses = there != _is_there(tensor)
    if crosses and without_wait:
        raise RuntimeError("On MPS, a copy without a wait may read freed memory.")
    real = None if device is None or device.type == DEVICE.type else device
    return _place(Tensor.to(tensor, real, dtype, copy=copy or crosses), there)


class _Generator(torch.Generator):
    def __new__(cls, device=HOST):
        return super().__new__(cls)


@contextmanager
def pretend_device():
    AcceleratorState._reset_state(reset_partial_state=True)
    try:
        with (
            patch.dict("os.environ", ACCELERATE_TORCH_DEVICE=str(DEVICE)),
            patch("torch.accelerator.current_accelerator", lambda **_: DEVICE),
            patch("torch.mps.recommended_max_memory", lambda: MEMORY),
            patch("torch.Generator", _Generator),
            _Device(),
        ):
            yield
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
