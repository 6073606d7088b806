"""Unlikelihood training (Welleck et al. 2019; Li et al. 2020).

After likelihood training, the model replies greedily to a few contexts of each batch, and the
tokens of those replies that repeat, copy the context or are overused are made less likely.
"""

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch
from wellspoken.objectives.base import Objective, Outcome, Progress, Setup, Stage
from wellspoken.objectives.habits import said_in, token_shares
from wellspoken.objectives.mle import AfterLikelihood, Mle
from wellspoken.objectives.own_replies import joined, prompts_of, some, token_log_likelihoods, write
from wellspoken.objectives.repeats import among, continuations

_USAGE_MEMORY = 0.95


class UnlikelihoodSettings(AfterLikelihood):
    repetition: NonNegativeFloat = 1.0  # on n-grams already in the reply or its context
    overuse: NonNegativeFloat = 10.0  # on tokens that the model says more often than people do
    ngram: PositiveInt = 3
    replies: PositiveInt = 32  # written for each batch
    likelihood_share: float = Field(0.9, ge=0, lt=1)

    def stages(self) -> list[Stage]:
        return self.then("unlikelihood", lambda setup: Unlikelihood(self, setup), 0.5)


def unlikelihood(log_probabilities: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of -log(1 - p)."""
    return -(weights * (-log_probabilities.expm1()).clamp(min=1e-5).log()).sum()


def overuse(model_share: Tensor, human_share: Tensor) -> Tensor:
    """Each token's part in the KL from the human vocabulary, where the model says it too often."""
    return torch.xlogy(model_share, model_share / human_share).clamp(min=0)


def in_repeated_ngram(batch: Batch, n: int) -> Tensor:
    """Whether each reply token lies in an n-gram of its reply that came earlier too."""
    earlier = continuations(batch.history(batch.tokens.shape[1]), n)
    completes = among(batch.targets[:, None], earlier)[:, 0] & (batch.said >= n - 1)
    return torch.stack([completes.roll(-back) for back in range(n)]).any(0)


class Unlikelihood(Objective):
    warm_up = 1.0  # Validation likelihood is best before the penalty has acted, so keep the last.
    usage: Tensor
    human_share: Tensor

    def __init__(self, settings: UnlikelihoodSettings, setup: Setup) -> None:
        super().__init__()
        self.settings, self.likelihood = settings, Mle()
        self.stop_token = setup.renderer.stop_token
        human_share = token_shares(said_in(setup.examples), setup.backbone.vocabulary_size) + 1e-4
        self.register_buffer("human_share", human_share, persistent=False)
        self.register_buffer("usage", torch.zeros_like(human_share))

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        outcome = self.likelihood(backbone, batch, progress)
        if not self.training:
            return outcome
        prompts = prompts_of(batch, some(batch, self.settings.replies))
        own = joined(backbone, prompts, write(backbone, prompts, self.stop_token))
        self.usage = _USAGE_MEMORY * self.usage + own.targets.bincount(minlength=len(self.usage))
        overused = overuse(self.usage / self.usage.sum(), self.human_share)[own.targets]
        weights = self.settings.repetition * in_repeated_ngram(own, self.settings.ngram)
        weights = (weights + self.settings.overuse * overused) * (own.targets != self.stop_token)
        penalty = unlikelihood(token_log_likelihoods(backbone, own), weights)
        return Outcome(outcome.loss + penalty * len(batch.row) / len(own.row), outcome.tallies)
