"""Cross-entropy (eq. 2) and the KL to shifted states (eq. 8), without a batch's logits in memory.

With p the model's distribution, q the one at the shifted states and y the target, the gradients
with respect to the logits are p - y and q - p. They add up to q - y, so both terms together need
the same three large products as cross-entropy alone. Where p learns from q, the KL's gradient is
p - q, and the same holds.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import aligned, product_dtype
from wellspoken.models.kernels.matmul import product
from wellspoken.models.likelihood import chunks, recomputed

# Which distribution the KL moves toward the other. With "neither" it is measured, and no loss.
Learner = Literal["shifted", "unshifted", "neither"]
_PULL: dict[Learner, float] = {"shifted": 1.0, "unshifted": -1.0, "neither": 0.0}  # Times q - p.


class Shift(NamedTuple):
    """One vector for each reply, added to every state of that reply."""

    vectors: Tensor  # [replies, width]
    reply: Tensor  # [positions]
    learner: Learner = "shifted"


# For a run of positions, what to add to their logits: [positions, vocabulary].
Margins = Callable[[slice], Tensor]


class TokenLoss(NamedTuple):
    total: Tensor  # cross-entropy plus KL; the only field with a gradient
    cross_entropy: Tensor
    kl: Tensor  # [replies]: KL(p ‖ q), whichever learns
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
    vectors = shift.vectors if shift else None  # Apart, so that autograd sees it.
    dtype, learning = product_dtype(states.device), torch.is_grad_enabled()
    with torch.autocast(states.device.type, enabled=False):
        return TokenLoss(
            *_Fused.apply(states, weight, bias, vectors, shift, targets, margins, dtype, learning)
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

    def log_q_at(shifted: Tensor) -> Tensor:
        return backbone.logits(shifted).float().log_softmax(-1)

    log_q = log_q_at(states + shift.vectors[shift.reply])
    kl = _kl(log_p, log_q)
    with torch.enable_grad():
        probe = shift.vectors.detach().requires_grad_()
        probed = _kl(log_p, log_q_at(states.detach() + probe[shift.reply]))
        (slope,) = torch.autograd.grad(probed.sum(), probe)
    per_reply = kl.new_zeros(len(probe)).index_add(0, shift.reply, kl.detach())
    total = cross_entropy
    if shift.learner != "neither":
        total = total + (kl if shift.learner == "shifted" else _kl(log_q, log_p)).sum()
    return TokenLoss(total, cross_entropy.detach(), per_reply, slope)


def _kl(teacher: Tensor, learner: Tensor) -> Tensor:
    """Two [tokens, vocabulary] of log probabilities to [tokens]. The teacher is held constant."""
    return (teacher.detach().exp() * (teacher.detach() - learner)).sum(-1)


def _in_chunks(
    backbone: Backbone,
    states: Tensor,
    targets: Tensor,
    shift: Shift | None,
    margins: Margins | None,
) -> TokenLoss:
    """For an output layer that caps or scales. Each chunk's logits are made again going back."""

    def loss_of(rows: slice) -> TokenLoss:
        own_shift = shift and shift._replace(reply=shift.reply[rows])
        own_margins = margins and (lambda _: margins(rows))
        return plain_token_loss(backbone, states[rows], targets[rows], own_shift, own_margins)

    parts = recomputed(loss_of, chunks(states, backbone.vocabulary_size))
    fields = zip(*parts, strict=True)
    return TokenLoss._make(None if each[0] is None else torch.stack(each).sum(0) for each in fields)


class _Shifted:
    """Adds the KL's gradient to chunks of p, and keeps the per-reply sums that the KL needs."""

    def __init__(self, shift: Shift, head: Tensor) -> None:
        self.shift = shift
        self.logits = (shift.vectors.to(head.dtype) @ head.T).float()
        self.logits -= self.logits.amax(1, keepdim=True)
        self.factors = self.logits.exp()
        self.p_sums, self.q_sums = torch.zeros_like(self.logits), torch.zeros_like(self.logits)
        self.log_normalisers = self.logits.new_zeros(len(self.logits))

    def apply_(self, p: Tensor, rows: slice) -> None:
        reply = self.shift.reply[rows]
        q = self.factors.index_select(0, reply).mul_(p)
        normaliser = q.sum(1).clamp(min=1e-37)
        self.p_sums.index_add_(0, reply, p)
        self.q_sums.index_add_(0, reply, q.div_(normaliser[:, None]))
        self.log_normalisers.index_add_(0, reply, normaliser.log())
        p.lerp_(q, _PULL[self.shift.learner])

    def finish(self) -> tuple[Tensor, Tensor | float, Tensor]:
        """Each reply's KL(p ‖ q), the term for the loss, and each reply's sum of q - p."""
        kl = self.log_normalisers - torch.linalg.vecdot(self.logits, self.p_sums)
        loss = kl.sum() if self.shift.learner == "shifted" else 0.0
        if self.shift.learner == "unshifted":
            loss = (torch.linalg.vecdot(self.logits, self.q_sums) - self.log_normalisers).sum()
        return kl, loss, self.q_sums.sub_(self.p_sums)


def _zero_gradient(tensor: Tensor) -> Tensor:
    return torch.zeros_like(tensor, dtype=tensor.grad_dtype if tensor.is_leaf else None)


class _Fused(torch.autograd.Function):
    """Works out the gradients on the way forward, while each chunk's logits are at hand."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        vectors: Tensor | None,
        shift: Shift | None,
        targets: Tensor,
        margins: Margins | None,
        dtype: torch.dtype,
        learning: bool,
    ) -> tuple[Tensor | None, ...]:
        head, inputs, size = aligned(weight, dtype), states.to(dtype), len(weight)
        offset = None if bias is None else aligned(bias, dtype)
        shifted = None if shift is None else _Shifted(shift, head)
        for_states, for_weight, for_bias = (
            _zero_gradient(tensor) if learning and needed else None  # type: ignore[arg-type]
            for tensor, needed in zip((states, weight, bias), ctx.needs_input_grad, strict=False)
        )
        cross_entropy = states.new_zeros((), dtype=torch.float32)
        plain = cross_entropy.clone() if margins is not None and not learning else None
        for rows in chunks(states, len(head)):
            logits = product(inputs[rows], head.T)
            if offset is not None:
                logits += offset
            logits[:, size:] = -torch.inf
            if plain is not None:
                plain += functional.cross_entropy(logits.float(), targets[rows], reduction="sum")
            if margins is not None:
                logits[:, :size] += margins(rows)
            log_p = logits.float()
            torch.log_softmax(log_p, -1, out=log_p)
            cross_entropy -= log_p.gather(1, targets[rows, None]).sum()
            if not learning and shifted is None:
                continue
            p = log_p.exp_()
            if shifted is not None:
                shifted.apply_(p, rows)
            error = logits.copy_(p.scatter_add_(1, targets[rows, None], -p.new_ones(len(p), 1)))
            if for_states is not None:
                for_states[rows] = product(error, head)
            if for_weight is not None:
                product(error.T[:size], inputs[rows], onto=for_weight)
            if for_bias is not None:
                for_bias += p.sum(0)[:size]

        kl, slope = cross_entropy.new_empty(0), cross_entropy.new_empty(0)
        total, for_vectors = cross_entropy.clone(), None
        if shifted is not None and vectors is not None:
            kl, loss, moved = shifted.finish()
            moved = moved.to(dtype)
            total, slope = total + loss, (moved @ head).float()
            if shifted.shift.learner == "shifted":
                for_vectors = slope.clone()
                if for_weight is not None:
                    for_weight += (moved.T @ vectors.to(dtype))[:size]
        ctx.gradients = for_states, for_weight, for_bias, for_vectors
        ctx.mark_non_differentiable(cross_entropy, kl, slope)
        return total, cross_entropy, kl, slope, plain

    @staticmethod
    def backward(ctx: Any, scale: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        gradients, ctx.gradients = ctx.gradients, None
        return *(None if g is None else g.mul_(scale) for g in gradients), *[None] * 5
