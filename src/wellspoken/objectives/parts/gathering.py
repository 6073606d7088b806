"""Seeing the replies of every process as one batch."""

from typing import Any

import torch
from torch import Tensor, distributed


class Peers:
    """This process's place among the rows of all. Alone, or when validating, it has every row."""

    def __init__(self, rows: Tensor, training: bool) -> None:
        self.joined = training and distributed.is_initialized() and distributed.get_world_size() > 1
        first, self.total = 0, len(rows)
        if self.joined:
            counts = torch.zeros(distributed.get_world_size(), dtype=torch.long, device=rows.device)
            counts[distributed.get_rank()] = len(rows)
            distributed.all_reduce(counts)
            first, self.total = int(counts[: distributed.get_rank()].sum()), int(counts.sum())
        self.own = slice(first, first + len(rows))

    def gather(self, rows: Tensor) -> Tensor:
        """Everyone's rows, in order. Gradients flow back to the process that each came from."""
        if not self.joined:
            return rows
        placed = rows.new_zeros(self.total, *rows.shape[1:])
        placed[self.own] = rows
        return _Sum.apply(placed)


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor) -> Tensor:
        summed = tensor.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(summed)
        return summed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _Sum.forward(ctx, gradient)
