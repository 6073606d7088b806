"""The attribute indicators (eq. 3 and 4), their router, and the perturbations (eq. 5 to 8).

A perturbation moves a reply's states along an indicator's gradient. The indicators see the mean of
those states, so it is one vector for each reply. Finding it touches no parameter's gradient.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from wellspoken.research.attribute.contrastive import SENTENCE_WIDTH

PAIR_WIDTH = 3 * SENTENCE_WIDTH
Indicator = Callable[[Tensor], Tensor]  # [attributes, replies, width] to [attributes, replies]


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


def router(attributes: int, hidden: int = 128) -> nn.Module:
    """It picks the attribute to perturb, for each reply."""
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


def ascent(indicator: Indicator, replies: Tensor) -> tuple[Tensor, Tensor]:
    """The unit direction in which each indicator rises fastest, and its logit here."""
    with torch.enable_grad():
        probe = replies.detach().clone().requires_grad_()
        logits = indicator(probe)
        (gradient,) = torch.autograd.grad(logits.sum(), probe)
    return functional.normalize(gradient, dim=-1, eps=1e-30), logits.detach()


def perturbations(
    indicator: Indicator, replies: Tensor, down: Tensor, up: Tensor, steps: int = 1
) -> tuple[Tensor, Tensor]:
    """The shifts that make negatives (eq. 5 and 6) and first-stage positives (eq. 7).

    `replies` and both results are [attributes, replies, width].
    Steps are `down` and `up` long. After the first, a reply steps on until its indicator flips.
    """
    first = ascent(indicator, replies)[0]

    def walk(step: Tensor) -> Tensor:
        shift = step * first
        for _ in range(steps - 1):
            direction, logits = ascent(indicator, replies + shift)
            shift = shift + step * direction * (step * logits[..., None] < 0)
        return shift

    return walk(-down), walk(up)


def restore_meaning(shift: Tensor, kl: Tensor, kl_slope: Tensor, in_full: bool = False) -> Tensor:
    """The second stage of a positive (eq. 8): a step down the KL from the first.

    A step of the first stage's length lands far beyond the minimum. The minimum is known to be
    zero, so we take Polyak's step, KL / |gradient|. `in_full` takes the paper's.
    """
    step = kl.clamp(min=0) / kl_slope.square().sum(-1).clamp(min=1e-20)
    longest = shift.detach().norm(dim=-1) / kl_slope.norm(dim=-1).clamp(min=1e-10)
    return shift - (longest if in_full else torch.minimum(step, longest))[:, None] * kl_slope
