"""Plain supervised fine-tuning: maximum likelihood of the replies."""

from pydantic import Field

from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.rendering.batch import Batch
from wellspoken.training.objective import Objective, Outcome, Progress, Settings, Stage


class MleSettings(Settings):
    context_dropout: float = Field(0.0, ge=0, le=1)

    def stages(self) -> list[Stage]:
        return [Stage("likelihood", lambda _: Mle(), context_dropout=self.context_dropout)]


class Mle(Objective):
    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        loss = token_loss(backbone, backbone(batch).tokens, batch.targets)
        return Outcome(loss.total, {"nll": (loss.cross_entropy, len(batch.targets))})
