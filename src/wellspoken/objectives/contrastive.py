"""The paper's naive variant: likelihood, and each reply against the others of its batch (eq. 9)."""

import torch
from pydantic import Field, PositiveFloat

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch
from wellspoken.objectives.base import Objective, Outcome, Progress, Settings, Setup, Stage
from wellspoken.objectives.parts.gathering import Peers
from wellspoken.objectives.parts.info_nce import (
    in_batch_negatives,
    info_nce,
    projection,
    similarity,
)
from wellspoken.objectives.parts.token_loss import token_loss


class ContrastiveSettings(Settings):
    temperature: PositiveFloat = 0.1
    warm_up: float = Field(0.2, ge=0, lt=1)

    def stages(self) -> list[Stage]:
        return [Stage("contrastive", lambda setup: Contrastive(self, setup))]


class Contrastive(Objective):
    contrasts_in_batch = True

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
        return Outcome(tokens.total + naive, outcome.tallies | {"naive": (naive, len(reply))})
