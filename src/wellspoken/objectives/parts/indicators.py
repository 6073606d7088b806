"""The attribute indicators (eq. 3 and 4): does this reply, in this context, have the attribute?"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wellspoken.objectives.parts.info_nce import SENTENCE_WIDTH

PAIR_WIDTH = 3 * SENTENCE_WIDTH


def pair_features(context: Tensor, reply: Tensor) -> Tensor:
    """Both vectors and their product, which lets a small network compare them."""
    context = context.expand_as(reply)
    return torch.cat([context, reply, context * reply], dim=-1)


class Indicators(nn.Module):
    """A two-layer network for each attribute, all evaluated in one product."""

    def __init__(self, count: int, hidden: int = 128) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.randn(count, PAIR_WIDTH, hidden) * PAIR_WIDTH**-0.5)
        self.first_bias = nn.Parameter(torch.zeros(count, 1, hidden))
        self.second = nn.Parameter(torch.randn(count, hidden, 1) * hidden**-0.5)
        self.second_bias = nn.Parameter(torch.zeros(count, 1))

    def forward(self, context: Tensor, reply: Tensor) -> Tensor:
        """Eq. 3 before the sigmoid, as [attributes, replies].

        `reply` is [replies, width], or [attributes, replies, width] to show each its own version.
        """
        hidden = functional.gelu(pair_features(context, reply) @ self.first + self.first_bias)
        return (hidden @ self.second)[..., 0] + self.second_bias


def indicator_loss(logits: Tensor, bins: Tensor, good_share: Tensor) -> Tensor:
    """Eq. 4 as [attributes], with both bins given the same total weight.

    `logits` and `bins` are [attributes, replies], and `good_share` is [attributes].
    """
    share = good_share[:, None]
    weight = torch.where(bins, 0.5 / share, 0.5 / (1 - share))
    return functional.binary_cross_entropy_with_logits(
        logits, bins.float(), weight, reduction="none"
    ).sum(1)
