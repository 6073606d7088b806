"""Other ways to put the context's pull into the weights, to compare with the packaged one.

Each continues from a model that was trained with context dropout.
"""

import torch

from wellspoken.objectives import OBJECTIVES
from wellspoken.objectives.attribute import Attribute, AttributeSettings
from wellspoken.objectives.base import Objective, Outcome, Settings, Stage
from wellspoken.objectives.steering import Vocabulary


class LeadSettings(Settings):
    guidance: float = 0.0
    rarity: float = 0.0


class Lead(Objective):
    selects_by = "loss"

    def __init__(self, settings, setup):
        super().__init__()
        self.settings, self.bare_prompt = settings, setup.renderer.bare_prompt
        self.vocabulary = Vocabulary.of(setup)
        self.frozen = [setup.backbone.frozen_copy()]  # In a list, so that it is not saved.

    def forward(self, backbone, batch, progress):
        frozen = self.frozen[0].to(backbone.device)
        self.vocabulary = self.vocabulary.to(backbone.device)
        with torch.no_grad():
            bare = frozen.logits(frozen(batch.after(self.bare_prompt)).tokens).log_softmax(-1)
        loss = self.loss(backbone.logits(backbone(batch).tokens).float(), bare, batch)
        return Outcome(loss, {"loss": (loss, len(batch.targets))})


class Adjusted(Lead):
    """Cross-entropy of (g + w u) / (1 + w) is least when g holds the guided logits."""

    def loss(self, logits, bare, batch):
        guidance, rarity = self.settings.guidance, self.settings.rarity
        adjusted = (logits + guidance * bare - rarity * self.vocabulary.surprisal) / (1 + guidance)
        return torch.nn.functional.cross_entropy(adjusted, batch.targets, reduction="sum")


class Weighted(Lead):
    """Tokens count by their rarity and by how much the context raises them; the stop token once."""

    def loss(self, logits, bare, batch):
        nats = torch.nn.functional.cross_entropy(logits, batch.targets, reduction="none")
        gain = (-nats.detach() - bare.gather(1, batch.targets[:, None])[:, 0]).clamp(-2, 3)
        surprisal = self.vocabulary.surprisal[batch.targets]
        weights = (self.settings.guidance * gain + self.settings.rarity * surprisal).exp()
        stops = batch.targets == self.vocabulary.stop_token
        return (torch.where(stops, 1, weights / weights.mean()) * nats).sum()


class AdjustedSettings(LeadSettings):
    def stages(self):
        return [Stage("adjusted", lambda setup: Adjusted(self, setup))]


class WeightedSettings(LeadSettings):
    def stages(self):
        return [Stage("weighted", lambda setup: Weighted(self, setup))]


class AttributeStartSettings(AttributeSettings):
    """The paper's objective as the first stage of any lead."""

    def stages(self):
        return [Stage("attribute", lambda setup: Attribute(self, setup), context_dropout=0.1)]


def register():
    OBJECTIVES["adjusted"] = AdjustedSettings
    OBJECTIVES["weighted"] = WeightedSettings
    OBJECTIVES["attribute-start"] = AttributeStartSettings
