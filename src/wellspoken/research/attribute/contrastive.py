"""The contrastive losses (eq. 9 to 12) on sentence vectors, with negatives from every process.

`Contrastive` is the paper's naive variant: likelihood, and each reply against the others of its
batch (eq. 9).
"""

from functools import partial
from typing import Any

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor, distributed, nn
from torch.nn import functional

from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.rendering.batch import Batch
from wellspoken.training.objective import Objective, Outcome, Progress, Settings, Setup, Stage

SENTENCE_WIDTH = 256
_FEW_NEGATIVES = 4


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


def projection(width: int) -> nn.Module:
    """The paper's ψ, after pooling. The norm gives every backbone's states the same scale."""
    return nn.Sequential(
        nn.LayerNorm(width, elementwise_affine=False), nn.Linear(width, SENTENCE_WIDTH)
    )


def similarity(contexts: Tensor, replies: Tensor, temperature: float) -> Tensor:
    """The logarithm of eq. 10, cosine / τ, row by row: two [replies, width] to [replies]."""
    return functional.cosine_similarity(contexts, replies, dim=-1) / temperature


def in_batch_negatives(
    contexts: Tensor, replies: Tensor, batch: Batch, peers: Peers, temperature: float
) -> Tensor:
    """Each context's similarity to the set S, as [replies, replies of all processes].

    It is minus infinity for a reply that may be right too.
    """
    keys = torch.stack([batch.conversation, batch.wording], dim=1)
    may_be_right = (keys[:, None] == peers.gather(keys)).any(-1)
    everyone = peers.gather(functional.normalize(replies, dim=-1))
    scores = functional.normalize(contexts, dim=-1) @ everyone.T / temperature
    return scores.masked_fill(may_be_right, -torch.inf)


def info_nce(positive: Tensor, negatives: Tensor) -> Tensor:
    """The sum over rows of -log(e^positive / (e^positive + Σ e^negative)).

    `positive` is [rows], and `negatives` [rows, candidates].
    With the true reply against S this is eq. 9; with the perturbed negative added, eq. 11; with
    the perturbed positive in the true reply's place, eq. 12.
    """
    return (torch.cat([positive[:, None], negatives], dim=1).logsumexp(1) - positive).sum()


class ContrastiveSettings(Settings):
    temperature: PositiveFloat = 0.1
    warm_up: float = Field(0.2, ge=0, lt=1)

    def stages(self) -> list[Stage]:
        return [Stage("contrastive", partial(Contrastive, self), selects_after=self.warm_up)]


class WithInBatchNegatives(Objective):
    def __init__(self, settings: ContrastiveSettings, setup: Setup) -> None:
        super().__init__()
        self.temperature, self.warm_up = settings.temperature, settings.warm_up
        self.project_context = projection(setup.backbone.context_width)
        self.project_reply = projection(setup.backbone.width)

    def advice(self, examples_per_pass: float) -> str | None:
        if examples_per_pass >= _FEW_NEGATIVES:
            return None
        return (
            f"A forward pass holds about {examples_per_pass:.0f} example(s), so there are few or "
            "no in-batch negatives, and accumulation adds none. `attribute` still learns from its "
            "perturbed negatives; a larger --batch-size gives it more."
        )


class Contrastive(WithInBatchNegatives):
    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        states = backbone(batch)
        tokens = token_loss(backbone, states.tokens, batch.targets)
        outcome = Outcome(tokens.total, {"nll": (tokens.cross_entropy, len(batch.targets))})
        if progress.step < self.warm_up * progress.total:
            return outcome
        with torch.autocast(backbone.device.type, enabled=False):
            context, reply = self.project_context(states.context), self.project_reply(states.reply)
            peers = Peers(reply, self.training)
            others = in_batch_negatives(context, reply, batch, peers, self.temperature)
            naive = info_nce(similarity(context, reply, self.temperature), others)
        return Outcome(tokens.total + naive, outcome.metrics | {"naive": (naive, len(reply))})
