"""Plain fine-tuning: the likelihood of the replies (eq. 2)."""

from pydantic import Field

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch
from wellspoken.objectives.base import Objective, Outcome, Progress, Settings, Stage
from wellspoken.objectives.likelihood import Targets, token_loss


class MleSettings(Settings):
    context_dropout: float = Field(0.0, ge=0, le=1)

    def stages(self) -> list[Stage]:
        return [Stage("likelihood", lambda _: Mle(), context_dropout=self.context_dropout)]


class Mle(Objective):
    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        loss = token_loss(backbone, backbone(batch).tokens, Targets.exactly(batch.targets))
        return Outcome(loss.total, {"nll": (loss.cross_entropy, len(batch.targets))})
