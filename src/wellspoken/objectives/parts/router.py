"""Choosing the attribute that each reply is contrasted on."""

import torch
from torch import Tensor, nn

from wellspoken.objectives.parts.indicators import PAIR_WIDTH


def router(attributes: int, hidden: int = 128) -> nn.Module:
    return nn.Sequential(nn.Linear(PAIR_WIDTH, hidden), nn.GELU(), nn.Linear(hidden, attributes))


def gumbel_noise(rows: int, attributes: int, seed: int) -> Tensor:
    """Seeded apart from dropout, so that a reply's draw is the same on any number of devices."""
    generator = torch.Generator().manual_seed(seed)
    return -torch.empty(rows, attributes).exponential_(generator=generator).log()


def choose(logits: Tensor, noise: Tensor) -> Tensor:
    """Straight-through Gumbel-softmax, [replies, attributes]: one-hot, with softmax's gradient."""
    soft = (logits + noise).softmax(-1)
    hard = torch.zeros_like(soft).scatter_(1, soft.argmax(-1, keepdim=True), 1.0)
    return hard + (soft - soft.detach())


def imbalance(probabilities: Tensor, choices: Tensor) -> Tensor:
    """The Switch Transformer's balance loss (Fedus et al. 2022), less its value at equal shares."""
    return choices.shape[1] * (choices.detach().mean(0) * probabilities.mean(0)).sum() - 1
