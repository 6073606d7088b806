"""Adversarial learning (Li et al. 2017): the reward is passing for a person's reply."""

from collections.abc import Sequence

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import NO_TOKEN, Batch, padded
from wellspoken.objectives.base import Objective, Outcome, Progress, Setup, Stage
from wellspoken.objectives.mle import AfterLikelihood, Mle
from wellspoken.objectives.own_replies import (
    Tokens,
    log_likelihoods,
    prompts_of,
    replies_of,
    sampled,
    some,
    write,
)

_WIDTH = 128


class AdversarialSettings(AfterLikelihood):
    weight: NonNegativeFloat = 1.0  # of the policy gradient beside likelihood
    replies: PositiveInt = 32  # sampled for each batch
    discriminator_share: float = Field(0.25, ge=0, le=1)  # of the stage, before its reward counts

    def stages(self) -> list[Stage]:
        return self.then("adversarial", lambda setup: Adversarial(self, setup), 0.5)


def reinforce(log_likelihood: Tensor, reward: Tensor, baseline: Tensor) -> Tensor:
    """The loss whose gradient is -Σ (reward - baseline) ∇ log p."""
    return -((reward - baseline).detach() * log_likelihood).sum()


class Discriminator(nn.Module):
    """Reads the context and the reply, then the two in order. A critic foresees its verdict."""

    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary_size, _WIDTH)
        self.words, self.turns = nn.GRU(_WIDTH, _WIDTH), nn.GRU(_WIDTH, _WIDTH)
        self.verdict, self.critic = nn.Linear(_WIDTH, 1), nn.Linear(_WIDTH, 1)

    def read(self, texts: Sequence[Tokens]) -> Tensor:
        tokens = padded(texts)
        lengths = (tokens != NO_TOKEN).sum(1)
        embedded = self.embed(tokens.clamp(min=0).to(self.embed.weight.device))
        return self.words(pack_padded_sequence(embedded, lengths, True, enforce_sorted=False))[1][0]

    def forward(self, contexts: Tensor, replies: Sequence[Tokens]) -> Tensor:
        """The log odds that a person wrote each reply."""
        return self.verdict(self.turns(torch.stack([contexts, self.read(replies)]))[1][0])[:, 0]


class Adversarial(Objective):
    warm_up = 1.0  # Validation likelihood does not measure the reward, so keep the last.

    def __init__(self, settings: AdversarialSettings, setup: Setup) -> None:
        super().__init__()
        self.settings, self.likelihood = settings, Mle()
        self.stop_token = setup.renderer.stop_token
        self.discriminator = Discriminator(setup.backbone.vocabulary_size)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        outcome, chosen = (
            self.likelihood(backbone, batch, progress),
            some(batch, self.settings.replies),
        )
        prompts = prompts_of(batch, chosen)
        own = write(backbone, prompts, self.stop_token, sampled)
        # Cut like the samples, or length alone would give people's replies away.
        longest = max(map(len, own))
        people = [reply[:longest] for reply in replies_of(batch, chosen)]
        with torch.autocast(backbone.device.type, enabled=False):
            contexts = self.discriminator.read(prompts)
            real, fake = self.discriminator(contexts, people), self.discriminator(contexts, own)
            reward = fake.sigmoid().detach()
            foreseen = self.discriminator.critic(contexts.detach())[:, 0].sigmoid()
        loss = (functional.softplus(-real) + functional.softplus(fake)).sum()
        loss = loss + (foreseen - reward).square().sum()
        if self.training and progress.step >= self.settings.discriminator_share * progress.total:
            likelihood = log_likelihoods(backbone, prompts, own)
            loss = loss + self.settings.weight * reinforce(likelihood, reward, foreseen)
        right = (real > 0).sum() + (fake < 0).sum()
        tallies = {"discriminator": (right, 2 * len(own)), "reward": (reward.sum(), len(own))}
        return Outcome(outcome.loss + loss * len(batch.row) / len(own), outcome.tallies | tallies)
