"""What the objectives that weigh Tan et al.'s attributes share."""

from typing import Any, ClassVar

from pydantic import NonNegativeFloat

from wellspoken.recipe_files import Table
from wellspoken.training.objective import Settings


class Weights(Table):
    """How much each attribute counts. Zero switches it off."""

    specificity: NonNegativeFloat = 1.0
    repetitiveness: NonNegativeFloat = 1.0
    relatedness: NonNegativeFloat = 1.0
    informativeness: NonNegativeFloat = 1.0
    character: NonNegativeFloat = 0.0  # A recipe with a `persona` makes it 1.


class WeightedSettings(Settings):
    with_persona: ClassVar[dict[str, Any] | None] = {"weights": {"character": 1}}

    weights: Weights = Weights()

    @property
    def needs_persona(self) -> bool:
        return bool(self.weights.character)
