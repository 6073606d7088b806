"""A conditional variational autoencoder (Zhao et al. 2017)."""

from functools import partial

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from wellspoken.models.backbone import Backbone
from wellspoken.rendering.batch import Batch
from wellspoken.research.baselines.latent import (
    GaussianPrior,
    LatentObjective,
    LatentSettings,
    gaussian,
    mlp,
    reconstruct,
)
from wellspoken.training.objective import Outcome, Progress, Setup, Stage, SumAndCount


class CvaeSettings(LatentSettings):
    annealing: float = Field(0.5, gt=0, le=1)  # the share of the stage over which the KL comes in
    bag_of_words: NonNegativeFloat = 1.0

    def stages(self) -> list[Stage]:
        return self.after_likelihood(
            Stage("cvae", partial(Cvae, self), selects_by="bound", selects_after=self.annealing)
        )


def gaussian_kl(posterior: Tensor, prior: Tensor) -> Tensor:
    """Each row holds the means, then the log variances."""
    mean, log_variance = posterior.chunk(2, -1)
    prior_mean, prior_log_variance = prior.chunk(2, -1)
    spread = (log_variance.exp() + (mean - prior_mean).square()) / prior_log_variance.exp()
    return (prior_log_variance - log_variance + spread - 1).sum(-1) / 2


class Cvae(LatentObjective):
    prior: GaussianPrior

    def __init__(self, settings: CvaeSettings, setup: Setup) -> None:
        super().__init__()
        self.settings = settings
        width, latent = setup.backbone.context_width, settings.latent
        self.prior = GaussianPrior(width, latent)
        self.recognition = mlp(2 * width, 2 * latent)
        self.to_words = mlp(width + latent, setup.backbone.vocabulary_size)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        posteriors = []

        def recognise(context: Tensor, reply: Tensor) -> Tensor:
            posteriors.append(self.recognition(torch.cat([context, reply], dim=1)))
            return gaussian(posteriors[0])

        nats, context, z = reconstruct(backbone, batch, self.prior, recognise)
        with torch.autocast(backbone.device.type, enabled=False):
            kl = gaussian_kl(posteriors[0], self.prior.network(context)).sum()
            # The latent must predict the reply's words unaided, so the decoder cannot ignore it.
            words = self.to_words(torch.cat([context, z], dim=1)).log_softmax(-1)
        bag = -words[batch.reply, batch.targets].sum()
        weight = min(progress.step / (self.settings.annealing * progress.total), 1)
        tokens = len(batch.targets)
        metrics: dict[str, SumAndCount] = {"bound": (nats + kl, tokens), "latent_kl": (kl, len(z))}
        return Outcome(nats + weight * kl + self.settings.bag_of_words * bag, metrics)
