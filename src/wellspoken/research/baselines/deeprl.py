"""Reinforcement learning (Li et al. 2016b), on ease of answering, information flow and coherence.

An episode is one reply, where the source lets two agents talk on for a few turns.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from wellspoken.data import Exchange
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import Tokens, batch_of, reply_log_probs
from wellspoken.models.loading import position_limit
from wellspoken.rendering.batch import Batch
from wellspoken.research.baselines.adversarial import reinforce
from wellspoken.research.baselines.mmi import (
    BACKWARD,
    as_prompt,
    backward_log_probs,
    backward_stage,
)
from wellspoken.research.baselines.own_replies import prompts_of, random_replies, write
from wellspoken.research.settings import AfterLikelihood
from wellspoken.training.mle import Mle
from wellspoken.training.objective import Objective, Outcome, Progress, Setup, Stage


class DeepRlSettings(AfterLikelihood):
    has_reference = True

    weight: NonNegativeFloat = 1.0  # of the policy gradient beside likelihood
    contexts: PositiveInt = 8  # of each batch get two sampled replies
    dull_replies: PositiveInt = 8  # the commonest in the training data

    def stages(self) -> list[Stage]:
        # Validation likelihood does not measure the reward, so the last checkpoint is kept.
        stage = Stage("deeprl", partial(DeepRl, self), learning_rate=0.5, selects_after=1)
        *likelihood, policy = self.after_likelihood(stage)
        return [*likelihood, backward_stage(self.likelihood_share or 1.0), policy]


def reward(dull: Tensor, cosine: Tensor, forward: Tensor, backward: Tensor) -> Tensor:
    """All log-likelihoods are per token. `dull` has a column for each dull answer to the reply."""
    ease, flow, coherence = -dull.mean(1), -cosine.clamp(min=0.01).log(), forward + backward
    return 0.25 * ease + 0.25 * flow + 0.5 * coherence


class Rewards:
    """The frozen models that judge. Not a module, so that they are not saved."""

    def __init__(self, settings: DeepRlSettings, setup: Setup) -> None:
        self.forward = setup.backbone.frozen_copy()
        self.backward = setup.side_models[BACKWARD].eval()
        self.renderer = setup.renderer
        counts = Counter(filter(None, (pair.reply for pair in setup.pairs)))
        self.dull = [
            self.renderer.reply(text) for text, _ in counts.most_common(settings.dull_replies)
        ]

    @torch.no_grad()
    def __call__(
        self, exchanges: Sequence[Exchange], prompts: Sequence[Tokens], replies: Sequence[Tokens]
    ) -> Tensor:
        said = self._prompts([self.renderer.text_of(reply) for reply in replies])
        # The same speaker's turn before this one or, where there is none, the other's.
        earlier = self._prompts(["".join(context[-2:][:1]) for context, _ in exchanges])
        each_dull = [prompt for prompt in said for _ in self.dull], self.dull * len(said)
        last_turns = [exchange.last_turn for exchange in exchanges]
        return reward(
            reply_log_probs(self.forward, *each_dull, mean=True).view(len(said), -1),
            torch.cosine_similarity(self._encoded(said), self._encoded(earlier)),
            reply_log_probs(self.forward, prompts, replies, mean=True),
            backward_log_probs(self.backward, self.renderer, replies, last_turns, mean=True),
        )

    def _prompts(self, texts: Sequence[str]) -> list[list[int]]:
        room = position_limit(self.forward.model.config)
        return [as_prompt(self.renderer, text, room) for text in texts]

    def _encoded(self, prompts: Sequence[Tokens]) -> Tensor:
        nothing = [[self.renderer.stop_token]] * len(prompts)
        return self.forward(batch_of(self.forward, prompts, nothing)).context


class DeepRl(Objective):
    def __init__(self, settings: DeepRlSettings, setup: Setup) -> None:
        super().__init__()
        self.settings, self.likelihood, self.pairs = settings, Mle(), setup.pairs
        self.rewards, self.sampler = Rewards(settings, setup), setup.sampler

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        outcome = self.likelihood(backbone, batch, progress)
        if not self.training:
            return outcome
        self.rewards.forward.to(backbone.device)
        self.rewards.backward.to(backbone.device)
        chosen = random_replies(batch, self.settings.contexts) * 2
        prompts = prompts_of(batch, chosen)
        own = write(self.sampler, prompts, temperature=1)
        rewards = self.rewards([self.pairs[n].exchange for n in batch.pair[chosen]], prompts, own)
        # Each reply's baseline is the other reply to its context.
        loss = reinforce(
            reply_log_probs(backbone, prompts, own), rewards, rewards.roll(len(own) // 2)
        )
        scale = self.settings.weight * len(batch.row) / len(own)
        metrics = outcome.metrics | {"reward": (rewards.sum(), len(own))}
        return Outcome(outcome.loss + scale * loss, metrics)
