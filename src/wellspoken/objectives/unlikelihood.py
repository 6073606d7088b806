"""Unlikelihood training (Welleck et al. 2019; Li et al. 2020).

After likelihood training, the model replies greedily to a few contexts of each batch, and the
tokens of those replies that repeat, copy the context or are overused are made less likely.
"""

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch, collate
from wellspoken.models.decoding import decode
from wellspoken.models.examples import Example
from wellspoken.models.loading import position_limit
from wellspoken.objectives.base import Objective, Outcome, Progress, Settings, Setup, Stage
from wellspoken.objectives.mle import Mle
from wellspoken.objectives.repeats import among, continuations
from wellspoken.objectives.steering import Vocabulary

_NEW_TOKENS = 24
_USAGE_MEMORY = 0.95


class UnlikelihoodSettings(Settings):
    repetition: NonNegativeFloat = 1.0  # on n-grams already in the reply or its context
    overuse: NonNegativeFloat = 10.0  # on tokens that the model says more often than people do
    ngram: PositiveInt = 3
    replies: PositiveInt = 32  # written for each batch
    likelihood_share: float = Field(0.9, ge=0, lt=1)

    def stages(self) -> list[Stage]:
        share = self.likelihood_share
        stages = [
            Stage("likelihood", lambda _: Mle(), share),
            Stage("unlikelihood", lambda setup: Unlikelihood(self, setup), 1 - share, 0.5),
        ]
        return [stage for stage in stages if stage.share]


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
        human_share = (-Vocabulary.of(setup).surprisal).exp()
        self.register_buffer("human_share", human_share, persistent=False)
        self.register_buffer("usage", torch.zeros_like(human_share))

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        outcome = self.likelihood(backbone, batch, progress)
        if not self.training:
            return outcome
        own = self._own_replies(backbone, batch)
        self.usage = _USAGE_MEMORY * self.usage + own.targets.bincount(minlength=len(self.usage))
        overused = overuse(self.usage / self.usage.sum(), self.human_share)[own.targets]
        weights = self.settings.repetition * in_repeated_ngram(own, self.settings.ngram)
        weights = (weights + self.settings.overuse * overused) * (own.targets != self.stop_token)
        log_p = backbone.logits(backbone(own).tokens).float().log_softmax(-1)
        penalty = unlikelihood(log_p.gather(1, own.targets[:, None])[:, 0], weights)
        return Outcome(outcome.loss + penalty * len(batch.row) / len(own.row), outcome.tallies)

    def _own_replies(self, backbone: Backbone, batch: Batch) -> Batch:
        chosen = torch.randperm(len(batch.row))[: self.settings.replies].tolist()
        tokens, rows, starts = batch.tokens.tolist(), batch.row.tolist(), batch.start.tolist()
        limit = position_limit(backbone.model.config)
        new_tokens = min(_NEW_TOKENS, limit // 2)
        room = limit - (0 if backbone.encoder_decoder else new_tokens)
        prompts = [tokens[rows[reply]][: starts[reply]][-room:] for reply in chosen]
        written = decode(backbone.eval().model, prompts, [self.stop_token], new_tokens)
        backbone.train()
        examples = [Example.of(*each) for each in zip(prompts, written, strict=True)]
        return collate(examples).to(batch.tokens.device)
