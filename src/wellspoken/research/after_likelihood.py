"""Objectives that go on from plain fine-tuning."""

from dataclasses import replace

from pydantic import Field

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
