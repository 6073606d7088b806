"""Guided distillation: the model learns to say what it would if it attended to the last message.

The reference model reads the model's own draft twice, once with the last message blanked. A token
that is as likely without the message is a habit, and one that is likelier with it is an answer.
The guide favours the answers, as context-aware decoding does (Shi et al. 2023), and lowers repeats.
Decoding that way takes two passes and a server of our own, so the weights learn to do it in one.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from wellspoken.data import Message
from wellspoken.data.preferences import Preference
from wellspoken.generation.repeats import among, continuations, reply_so_far
from wellspoken.losses import distillation_loss
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import chunks, log_probs_of, token_log_probs
from wellspoken.recipe_files import Table
from wellspoken.rendering.batch import Batch, sent
from wellspoken.rendering.examples import (
    Example,
    Side,
    number_tokens,
    part_limit,
    reply_tokens_of,
    tokens_met,
)
from wellspoken.training.default.pair_mining import usual_length
from wellspoken.training.dpo import Dpo, examples_of, sides_of
from wellspoken.training.objective import NLL, Outcome, Progress, Setup, Split

_BLANK = "..."
_CANDIDATES = 32
_ECHO_TOKENS, _REPEAT_TOKENS = 4, 2
_LONGEST_HISTORY = 1024  # The tokens in which the guide looks for an echo.


class GuideSettings(Table, use_attribute_docstrings=True):
    weight: NonNegativeFloat = 0.05
    """The weight of the KL divergence to the guide, beside DPO's loss."""
    attention: NonNegativeFloat = 1.0
    """Times what the last message adds to a token's log probability."""
    largest_gain: NonNegativeFloat = 1.5
    """The most nats of that gain that count. A copied word gains far more, and would always win."""
    plausible: float = Field(default=0.1, gt=0, le=1)
    """The least share of the likeliest token's probability that a token needs."""
    temperature: PositiveFloat = 0.5
    """How sharp the guide's choice is."""
    echo: NonNegativeFloat = 2.0
    """Nats taken from a token that repeats four tokens of the conversation."""
    repeat: NonNegativeFloat = 3.0
    """Nats taken from a token that repeats two tokens of the reply."""
    stop: NonNegativeFloat = 2.0
    """Nats given to stopping, from the median length of people's replies on."""


class GuidedDpo(Dpo):
    """DPO on each pair, and distillation on the draft that the pair was mined from, in one pass."""

    def __init__(self, setup: Setup, beta: float, nll_weight: float, guide: GuideSettings) -> None:
        super().__init__(setup, beta, nll_weight)
        self.guide = Guide(guide, setup)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        host, device = batch.on_host, backbone.device
        if not host.side.any():  # Validation, on people's replies alone.
            nll = -token_log_probs(backbone, batch).sum()
            return Outcome(nll, {NLL: (nll.detach(), len(batch.targets))})

        # The reference reads every row. The model reads all but the blind drafts.
        reference, side = self.reference[0].to(device), host.side[host.reply]
        with torch.no_grad():
            reference_states = reference(batch).tokens
        states = backbone(host.only(host.side != Side.BLIND).to(device)).tokens
        is_draft = side[side != Side.BLIND] == Side.DRAFT

        outcome = self.on_pairs(
            backbone,
            states[batch.places(~is_draft)],
            reference_states[batch.places(_is_in_a_pair(side))],
            host.only(_is_in_a_pair(host.side)).to(device),
        )
        if is_draft.any():
            seeing, blind = (
                reference_states[batch.places(side == s)] for s in (Side.DRAFT, Side.BLIND)
            )
            drafts = host.only(host.side == Side.DRAFT).to(device)
            tokens, targets = self._targets(seeing, blind, drafts)
            log_probs = log_probs_of(backbone, states[batch.places(is_draft)], tokens)
            outcome.loss += self.guide.settings.weight * distillation_loss(log_probs, targets)
        return outcome

    @torch.no_grad()
    def _targets(self, seeing: Tensor, blind: Tensor, drafts: Batch) -> tuple[Tensor, Tensor]:
        """`Guide.targets`, from the reference's states, both [tokens of the drafts, width]."""
        reference, said, parts = self.reference[0], drafts.said, []
        history = drafts.history(min(drafts.tokens.shape[1], _LONGEST_HISTORY))
        for rows in chunks(seeing, reference.vocabulary_size):
            both = (reference.logits(each[rows]).float().log_softmax(1) for each in (seeing, blind))
            parts.append(self.guide.targets(next(both), next(both), history[rows], said[rows]))
        tokens, targets = map(torch.cat, zip(*parts, strict=True))
        return tokens, targets


class Guide:
    def __init__(self, settings: GuideSettings, setup: Setup) -> None:
        self.settings, self.stop_token = settings, setup.renderer.stop_token
        numbers = number_tokens(tokens_met(setup.examples, setup.renderer))
        self.numbers = torch.tensor(numbers, dtype=torch.long)
        # Helped to stop any sooner, an agent loses the question that follows "I can help".
        self.long_enough = int(np.median([len(reply) for reply in reply_tokens_of(setup.examples)]))

    def targets(
        self, seeing: Tensor, blind: Tensor, history: Tensor, said: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The likeliest next tokens and the share that each should get, both [rows, candidates].

        `seeing` and `blind` are log probabilities, [rows, vocabulary]. `history` is [rows, length],
        and each of its rows ends with `said` tokens of the reply.
        """
        settings = self.settings
        scores, tokens = seeing.topk(min(_CANDIDATES, seeing.shape[1]))
        gains = (scores - blind.gather(1, tokens)).clamp(max=settings.largest_gain)

        stops = tokens == self.stop_token
        # A number has to be copied exactly, and ending as an earlier turn did repeats nothing.
        exempt = stops | among(tokens, sent(self.numbers, tokens.device)[None])
        echoes = among(tokens, continuations(history, _ECHO_TOKENS)) & ~exempt
        own = reply_so_far(history, said)
        repeats = among(tokens, continuations(own, _REPEAT_TOKENS)) & ~exempt
        scores = scores - settings.echo * echoes - settings.repeat * repeats
        scores += settings.stop * (stops & (said[:, None] >= self.long_enough))

        implausible = scores < scores.amax(1, keepdim=True) + log(settings.plausible)
        scores += settings.attention * torch.where(echoes | repeats, gains.clamp(max=0), gains)
        shares = (scores / settings.temperature).masked_fill(implausible, -torch.inf).softmax(1)
        return tokens, shares


def guided_examples(pairs: Sequence[Preference], split: Split) -> list[Example]:
    """Each pair, with its draft after the whole prompt and after a blank last message.

    Validation has no pairs, and keeps people's replies.
    """
    if not split.trains:
        return list(split.examples)
    longest = min(part_limit(split.max_length), usual_length(split.examples))
    sides = [dict(sides_of(pair, split.renderer, longest)) for pair in pairs]
    for pair, own in zip(pairs, sides, strict=True):
        if pair.draft is not None:
            draft = split.renderer.reply(pair.draft)[:longest]
            own[Side.DRAFT] = pair.prompt.messages, draft
            own[Side.BLIND] = without_last_message(pair.prompt.messages), draft
    return examples_of(pairs, sides, split)


def without_last_message(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    if not messages or messages[-1].role not in ("user", "tool"):
        return messages
    return (*messages[:-1], replace(messages[-1], content=_BLANK))


def _is_in_a_pair(side: Tensor) -> Tensor:
    return (side == Side.CHOSEN) | (side == Side.REJECTED)
