"""Checking at load that a fast path gives what the model's own pass gives."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

_COMMON_WORDS = 1200


def agrees(fast: Callable[[], Tensor], expected: Tensor, dtype: torch.dtype | None = None) -> bool:
    """Whether the logits match, within the rounding of `dtype`. A path that fails does not."""
    try:
        found = fast()
    except torch.OutOfMemoryError:
        raise
    except Exception:  # A family that nobody has tried can raise anything.
        return False
    if found.shape != expected.shape:
        return False
    return gap(found, expected) <= max(1e-4, 8 * torch.finfo(dtype or expected.dtype).eps)


def gap(found: Tensor, expected: Tensor) -> float:
    """In standard deviations of the logits. What a row's logits all share decides nothing."""
    found, expected = (each.float() - each.float().mean(-1, True) for each in (found, expected))
    return float((found - expected).abs().mean() / expected.std())


def ordinary_tokens(model: Any, rows: list[list[int]]) -> list[list[int]]:
    """Small numbers as common words' tokens. On control tokens, rounding errors grow far larger."""
    size = len(model.get_input_embeddings().weight)
    return [[(_COMMON_WORDS + 7 * number) % size for number in row] for row in rows]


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
