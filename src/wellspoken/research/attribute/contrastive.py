"""The paper's naive variant: likelihood, and each reply against the others of its batch (eq. 9)."""

import torch
from pydantic import Field, PositiveFloat

from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.rendering.batch import Batch
from wellspoken.research.attribute.info_nce import (
    Peers,
    in_batch_negatives,
    info_nce,
    projection,
    similarity,
)
from wellspoken.training.objective import Objective, Outcome, Progress, Settings, Setup, Stage

_FEW_NEGATIVES = 4


class ContrastiveSettings(Settings):
    temperature: PositiveFloat = 0.1
    warm_up: float = Field(0.2, ge=0, lt=1)

    def stages(self) -> list[Stage]:
        return [
            Stage("contrastive", lambda setup: Contrastive(self, setup), selects_after=self.warm_up)
        ]


class WithInBatchNegatives(Objective):
    def advice(self, examples_per_pass: float) -> str | None:
        if examples_per_pass >= _FEW_NEGATIVES:
            return None
        return (
            f"A forward pass holds about {examples_per_pass:.0f} example(s), so there are few or "
            "no in-batch negatives, and accumulation adds none. `attribute` still learns from its "
            "perturbed negatives; a larger --batch-size gives it more."
        )


class Contrastive(WithInBatchNegatives):
    def __init__(self, settings: ContrastiveSettings, setup: Setup) -> None:
        super().__init__()
        self.temperature, self.warm_up = settings.temperature, settings.warm_up
        self.project_context = projection(setup.backbone.context_width)
        self.project_reply = projection(setup.backbone.width)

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
