"""Checking at load that a fast path gives what the model's own pass gives."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


def agrees(fast: Callable[[], Tensor], expected: Tensor, dtype: torch.dtype | None = None) -> bool:
    """Whether the logits match, within the rounding of `dtype`. A path that fails does not."""
    try:
        found = fast()
    except torch.OutOfMemoryError:
        raise
    except Exception:  # A family that nobody has tried can raise anything.
        return False
    tolerance = max(1e-4, 8 * torch.finfo(dtype or expected.dtype).eps) * expected.float().std()
    return found.shape == expected.shape and bool((found - expected).abs().mean() <= tolerance)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Without dropout, and then each layer as it was."""
    training = [module for module in model.modules() if module.training]
    model.eval()
    try:
        yield
    finally:
        for module in training:
            module.training = True
