"""Unlikelihood training (Welleck et al. 2019; Li et al. 2020).

After likelihood training, the model replies greedily to a few contexts of each batch, and the
tokens of those replies that repeat, copy the context or are overused are made less likely.
"""

from functools import partial

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from wellspoken.generation.repeats import among, continuations
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import batch_of, token_log_probs
from wellspoken.rendering.batch import Batch
from wellspoken.rendering.examples import reply_tokens_of
from wellspoken.research.baselines.own_replies import prompts_of, random_replies, write
from wellspoken.research.habits import token_shares
from wellspoken.research.settings import AfterLikelihood
from wellspoken.training.mle import Mle
from wellspoken.training.objective import Objective, Outcome, Progress, Setup, Stage

_USAGE_MEMORY = 0.95


class UnlikelihoodSettings(AfterLikelihood):
    repetition: NonNegativeFloat = 1.0  # on n-grams already in the reply or its context
    overuse: NonNegativeFloat = 10.0  # on tokens that the model says more often than people do
    ngram: PositiveInt = 3
    replies: PositiveInt = 32  # written for each batch
    likelihood_share: float = Field(0.9, ge=0, lt=1)

    def stages(self) -> list[Stage]:
        # Likelihood is best before the penalty has acted, so the last checkpoint is kept.
        stage = Stage(
            "unlikelihood", partial(Unlikelihood, self), learning_rate=0.5, selects_after=1
        )
        return self.after_likelihood(stage)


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
    usage: Tensor
    human_share: Tensor

    def __init__(self, settings: UnlikelihoodSettings, setup: Setup) -> None:
        super().__init__()
        self.settings, self.likelihood = settings, Mle()
        self.sampler, self.stop_token = setup.sampler, setup.renderer.stop_token
        human_share = (
            token_shares(reply_tokens_of(setup.examples), setup.backbone.vocabulary_size) + 1e-4
        )
        self.register_buffer("human_share", human_share, persistent=False)
        self.register_buffer("usage", torch.zeros_like(human_share))

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        outcome = self.likelihood(backbone, batch, progress)
        if not self.training:
            return outcome
        prompts = prompts_of(batch, random_replies(batch, self.settings.replies))
        own = batch_of(backbone, prompts, write(self.sampler, prompts))
        self.usage = _USAGE_MEMORY * self.usage + own.targets.bincount(minlength=len(self.usage))
        overused = overuse(self.usage / self.usage.sum(), self.human_share)[own.targets]
        weights = self.settings.repetition * in_repeated_ngram(own, self.settings.ngram)
        weights = (weights + self.settings.overuse * overused) * (own.targets != self.stop_token)
        penalty = unlikelihood(token_log_probs(backbone, own), weights)
        return Outcome(outcome.loss + penalty * len(batch.row) / len(own.row), outcome.metrics)
