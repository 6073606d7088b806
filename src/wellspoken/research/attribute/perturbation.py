"""Moving a reply's states along an indicator's gradient (eq. 5 to 8).

The indicators see the mean of a reply's states, so their gradient is the same at every position,
and a perturbation is one vector for each reply. None of this touches a parameter's gradient.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Indicator = Callable[[Tensor], Tensor]  # [attributes, replies, width] to [attributes, replies]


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
