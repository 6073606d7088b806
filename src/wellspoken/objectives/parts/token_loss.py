"""Cross-entropy (eq. 2) and the KL to shifted states (eq. 8), without a batch's logits in memory.

With p the model's distribution, q the one at the shifted states and y the target, the gradients
with respect to the logits are p - y and q - p. They add up to q - y, so both terms together need
the same three large products as cross-entropy alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import aligned, product_dtype
from wellspoken.models.likelihood import chunks, recomputed


class Shift(NamedTuple):
    """One vector for each reply, added to every state of that reply."""

    vectors: Tensor  # [replies, width]
    reply: Tensor  # [positions]


# For a run of positions, what to add to their logits: [positions, vocabulary].
Margins = Callable[[slice], Tensor]


class TokenLoss(NamedTuple):
    total: Tensor  # cross-entropy plus KL; the only field with a gradient
    cross_entropy: Tensor
    kl: Tensor  # [replies]
    kl_slope: Tensor  # [replies, width]: the gradient of the KL with respect to the shift
    without_margins: Tensor | None = None  # the plain cross-entropy, with margins and no gradient


def token_loss(
    backbone: Backbone,
    states: Tensor,
    targets: Tensor,
    shift: Shift | None = None,
    margins: Margins | None = None,
) -> TokenLoss:
    """The summed loss of `targets`, [tokens], from their `states`, [tokens, width]."""
    if not backbone.head_is_linear:
        return _in_chunks(backbone, states, targets, shift, margins)
    weight, bias = backbone.linear_head()
    vectors, reply = shift or (None, None)
    dtype, learning = product_dtype(states.device), torch.is_grad_enabled()
    with torch.autocast(states.device.type, enabled=False):
        return TokenLoss(
            *_Fused.apply(states, weight, bias, vectors, reply, targets, margins, dtype, learning)
        )


def plain_token_loss(
    backbone: Backbone,
    states: Tensor,
    targets: Tensor,
    shift: Shift | None = None,
    margins: Margins | None = None,
) -> TokenLoss:
    """The formulas as written: the tests' reference, and right for any output layer."""
    logits = backbone.logits(states).float()
    log_p = (logits if margins is None else logits + margins(slice(None))).log_softmax(-1)
    cross_entropy = -log_p.gather(1, targets[:, None]).sum()
    if shift is None:
        is_wanted = margins is not None and not torch.is_grad_enabled()
        plain = functional.cross_entropy(logits, targets, reduction="sum") if is_wanted else None
        return TokenLoss(
            cross_entropy, cross_entropy.detach(), torch.empty(0), torch.empty(0), plain
        )

    def kl_at(shifted: Tensor) -> Tensor:
        log_q = backbone.logits(shifted).float().log_softmax(-1)
        return (log_p.detach().exp() * (log_p.detach() - log_q)).sum(-1)

    kl = kl_at(states + shift.vectors[shift.reply])
    with torch.enable_grad():
        probe = shift.vectors.detach().requires_grad_()
        (slope,) = torch.autograd.grad(kl_at(states.detach() + probe[shift.reply]).sum(), probe)
    per_reply = kl.new_zeros(len(probe)).index_add(0, shift.reply, kl.detach())
    return TokenLoss(cross_entropy + kl.sum(), cross_entropy.detach(), per_reply, slope)


def _in_chunks(
    backbone: Backbone,
    states: Tensor,
    targets: Tensor,
    shift: Shift | None,
    margins: Margins | None,
) -> TokenLoss:
    """For an output layer that caps or scales. Each chunk's logits are made again going back."""

    def loss_of(rows: slice) -> TokenLoss:
        own_shift = shift and Shift(shift.vectors, shift.reply[rows])
        own_margins = margins and (lambda _: margins(rows))
        return plain_token_loss(backbone, states[rows], targets[rows], own_shift, own_margins)

    parts = recomputed(loss_of, chunks(states, backbone.vocabulary_size))
    fields = zip(*parts, strict=True)
    return TokenLoss._make(None if each[0] is None else torch.stack(each).sum(0) for each in fields)


class _Shifted:
    """Turns chunks of p into q, and keeps the per-reply sums that the KL needs."""

    def __init__(self, vectors: Tensor, head: Tensor) -> None:
        self.logits = (vectors.to(head.dtype) @ head.T).float()
        self.logits -= self.logits.amax(1, keepdim=True)
        self.factors = self.logits.exp()
        self.p_sums, self.q_sums = torch.zeros_like(self.logits), torch.zeros_like(self.logits)
        self.log_normalisers = self.logits.new_zeros(len(vectors))

    def apply_(self, p: Tensor, reply: Tensor) -> None:
        self.p_sums.index_add_(0, reply, p)
        normaliser = p.mul_(self.factors.index_select(0, reply)).sum(1).clamp(min=1e-37)
        self.q_sums.index_add_(0, reply, p.div_(normaliser[:, None]))
        self.log_normalisers.index_add_(0, reply, normaliser.log())

    def finish(self) -> tuple[Tensor, Tensor]:
        """Each reply's KL, and its sum of q - p."""
        kl = self.log_normalisers - self.logits.mul_(self.p_sums).sum(1)
        return kl, self.q_sums.sub_(self.p_sums)


class _Fused(torch.autograd.Function):
    """Works out the gradients on the way forward, while each chunk's logits are at hand."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        vectors: Tensor | None,
        reply: Tensor,
        targets: Tensor,
        margins: Margins | None,
        dtype: torch.dtype,
        learning: bool,
    ) -> tuple[Tensor | None, ...]:
        head, inputs, size = aligned(weight, dtype), states.to(dtype), len(weight)
        offset = None if bias is None else aligned(bias, dtype)
        shifted = None if vectors is None else _Shifted(vectors, head)
        for_states, for_weight, for_bias = (
            torch.zeros_like(tensor) if learning and needed else None  # type: ignore[arg-type]
            for tensor, needed in zip((states, weight, bias), ctx.needs_input_grad, strict=False)
        )
        cross_entropy = states.new_zeros((), dtype=torch.float32)
        plain = cross_entropy.clone() if margins is not None and not learning else None
        for rows in chunks(states, len(head)):
            logits = functional.linear(inputs[rows], head, offset)
            logits[:, size:] = -torch.inf
            if plain is not None:
                plain += functional.cross_entropy(logits.float(), targets[rows], reduction="sum")
            if margins is not None:
                logits[:, :size] += margins(rows)
            log_p = logits.log_softmax(-1, dtype=torch.float32)
            cross_entropy -= log_p.gather(1, targets[rows, None]).sum()
            if not learning and shifted is None:
                continue
            p = log_p.exp_()
            if shifted is not None:
                shifted.apply_(p, reply[rows])
            error = logits.copy_(p.scatter_add_(1, targets[rows, None], -p.new_ones(len(p), 1)))
            if for_states is not None:
                for_states[rows] = error @ head
            if for_weight is not None:
                for_weight += (error.T @ inputs[rows])[:size]
            if for_bias is not None:
                for_bias += p.sum(0)[:size]

        kl, slope = cross_entropy.new_empty(0), cross_entropy.new_empty(0)
        if shifted is not None and vectors is not None:
            kl, moved = shifted.finish()
            moved = moved.to(dtype)
            slope = (moved @ head).float()
            if for_weight is not None:
                for_weight += (moved.T @ vectors.to(dtype))[:size]
        ctx.gradients = for_states, for_weight, for_bias, None if shifted is None else slope.clone()
        ctx.mark_non_differentiable(cross_entropy, kl, slope)
        return cross_entropy + kl.sum(), cross_entropy, kl, slope, plain

    @staticmethod
    def backward(ctx: Any, scale: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return *(None if g is None else g.mul_(scale) for g in gradients), *[None] * 5
