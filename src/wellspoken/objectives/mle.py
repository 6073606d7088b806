"""Plain fine-tuning: the likelihood of the replies (eq. 2)."""

from dataclasses import replace

from pydantic import Field

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch
from wellspoken.objectives.base import Objective, Outcome, Progress, Settings, Stage
from wellspoken.objectives.parts.token_loss import token_loss


class MleSettings(Settings):
    context_dropout: float = Field(0.0, ge=0, le=1)

    def stages(self) -> list[Stage]:
        return [Stage("likelihood", lambda _: Mle(), context_dropout=self.context_dropout)]


class AfterLikelihood(Settings):
    """For an objective that goes on from plain fine-tuning. A share of 0 skips that."""

    likelihood_share: float = Field(0.8, ge=0, lt=1)

    def after_likelihood(self, stage: Stage) -> list[Stage]:
        """Plain fine-tuning, and then `stage` for the rest of the run."""
        share = self.likelihood_share
        stages = [Stage("likelihood", lambda _: Mle(), share), replace(stage, share=1 - share)]
        return [each for each in stages if each.share]


class Mle(Objective):
    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        loss = token_loss(backbone, backbone(batch).tokens, batch.targets)
        return Outcome(loss.total, {"nll": (loss.cross_entropy, len(batch.targets))})
