"""Adversarial learning (Li et al. 2017): the reward is passing for a person's reply."""

from collections.abc import Sequence
from functools import partial

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import Tokens, reply_log_probs
from wellspoken.rendering.batch import NO_TOKEN, Batch, padded
from wellspoken.research.baselines.own_replies import prompts_of, random_replies, replies_of, write
from wellspoken.research.settings import AfterLikelihood
from wellspoken.training.mle import Mle
from wellspoken.training.objective import Objective, Outcome, Progress, Setup, Stage

_WIDTH = 128


class AdversarialSettings(AfterLikelihood):
    weight: NonNegativeFloat = 1.0  # of the policy gradient beside likelihood
    replies: PositiveInt = 32  # sampled for each batch
    discriminator_share: float = Field(0.25, ge=0, le=1)  # of the stage, before its reward counts

    def stages(self) -> list[Stage]:
        # Validation likelihood does not measure the reward, so the last checkpoint is kept.
        stage = Stage("adversarial", partial(Adversarial, self), learning_rate=0.5, selects_after=1)
        return self.after_likelihood(stage)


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
    def __init__(self, settings: AdversarialSettings, setup: Setup) -> None:
        super().__init__()
        self.settings, self.likelihood = settings, Mle()
        self.sampler = setup.sampler
        self.discriminator = Discriminator(setup.backbone.vocabulary_size)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        outcome = self.likelihood(backbone, batch, progress)
        chosen = random_replies(batch, self.settings.replies)
        prompts = prompts_of(batch, chosen)
        own = write(self.sampler, prompts, temperature=1)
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
            likelihood = reply_log_probs(backbone, prompts, own)
            loss = loss + self.settings.weight * reinforce(likelihood, reward, foreseen)
        right = (real > 0).sum() + (fake < 0).sum()
        metrics = {"discriminator": (right, 2 * len(own)), "reward": (reward.sum(), len(own))}
        return Outcome(outcome.loss + loss * len(batch.row) / len(own), outcome.metrics | metrics)
