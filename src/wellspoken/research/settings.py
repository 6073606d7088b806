"""Settings that several of these objectives share."""

from dataclasses import replace
from typing import Any, ClassVar

from pydantic import Field, NonNegativeFloat

from wellspoken.recipe_files import Table
from wellspoken.training.mle import Mle
from wellspoken.training.objective import Settings, Stage


class AfterLikelihood(Settings):
    """For an objective that goes on from plain fine-tuning. A share of 0 skips that."""

    likelihood_share: float = Field(0.8, ge=0, lt=1)

    def after_likelihood(self, stage: Stage) -> list[Stage]:
        """Plain fine-tuning, and then `stage` for the rest of the run."""
        share = self.likelihood_share
        stages = [Stage("likelihood", lambda _: Mle(), share), replace(stage, share=1 - share)]
        return [each for each in stages if each.share]


class Weights(Table):
    """How much each attribute counts. Zero switches it off."""

    specificity: NonNegativeFloat = 1.0
    repetitiveness: NonNegativeFloat = 1.0
    relatedness: NonNegativeFloat = 1.0
    informativeness: NonNegativeFloat = 1.0
    character: NonNegativeFloat = 0.0  # A recipe with a `persona` makes it 1.


class WeightedSettings(Settings):
    """For an objective that weighs Tan et al.'s attributes."""

    with_persona: ClassVar[dict[str, Any] | None] = {"weights": {"character": 1}}

    weights: Weights = Weights()

    @property
    def needs_persona(self) -> bool:
        return bool(self.weights.character)
