"""Distils each character's voice, from what a persona model knows of it.

A few hundred scenes say little about who speaks how, and greedy decoding then gives everyone the
same likeliest words. So each character answers the same prompt here, and at each token the model
learns its own distribution, tilted toward the tokens that suggest that character.
"""

import random
from dataclasses import replace
from functools import partial

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from wellspoken.data import Pair, pairs_of
from wellspoken.data.characters import cast_of, recast
from wellspoken.losses import distillation_loss
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import chunks, log_probs_of
from wellspoken.recipe_files import Table
from wellspoken.rendering.batch import Batch
from wellspoken.rendering.examples import Example, Span, number_tokens, tokens_met
from wellspoken.training.objective import NLL, Objective, Outcome, Progress, Setup, Split, Stage

_CANDIDATES = 64
_MOST_CHARACTERS = 6  # who answer one prompt
# A voice shows early in a reply, and does not depend on much of the scene.
_MESSAGES_HEARD, _REPLY_TOKENS = (1, 1, 2), 12
_LARGEST_TILT = 3.0  # nats


class VoiceSettings(Table, use_attribute_docstrings=True):
    # With less, only some of a cast get a voice, so it is learnt too strongly and scaled back.
    tilt: PositiveFloat = 4.0
    """Times a token's likeness to the character, in nats."""
    prompts: PositiveInt = 120
    """How many prompts every character answers."""
    pace: PositiveFloat = 2.0
    """The stage's learning rate, as a multiple of the run's."""
    strengths: list[PositiveFloat] = Field([0.4, 0.6, 0.8, 1.0], min_length=1)
    """How far from the weights before this stage toward its own each candidate lies."""

    def stage(self) -> Stage:
        return Stage(
            "voice",
            partial(Voice, self.tilt),
            learning_rate=self.pace,
            make_examples=partial(_examples, count=self.prompts),
            selects_after=1,  # Likelihood is best before the tilt has acted.
        )


class Voice(Objective):
    tilts: Tensor

    def __init__(self, tilt: float, setup: Setup) -> None:
        super().__init__()
        setup.backbone.dropout = False  # Its noise would drown the difference from the reference.
        self.reference = [setup.backbone.frozen_copy()]  # In a list, so that it is not saved.
        tilts = (tilt * _likeness(setup)).clamp(-_LARGEST_TILT, _LARGEST_TILT)
        self.register_buffer("tilts", tilts, persistent=False)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        tokens, shares = self._targets(self.reference[0].to(backbone.device), batch)
        asked = torch.cat([batch.targets[:, None], tokens], dim=1)
        log_probs = log_probs_of(backbone, backbone(batch).tokens, asked)
        divergence, count = distillation_loss(log_probs[:, 1:], shares), len(tokens)
        nll = -log_probs[:, 0].detach().sum()
        return Outcome(divergence, {NLL: (nll, count), "kl": (divergence.detach(), count)})

    @torch.no_grad()
    def _targets(self, reference: Backbone, batch: Batch) -> tuple[Tensor, Tensor]:
        """The likeliest tokens once tilted, and their shares: both [reply tokens, candidates]."""
        states, character = reference(batch).tokens, batch.character[batch.reply]
        size, parts = reference.vocabulary_size, []
        for rows in chunks(states, size):
            tilted = reference.logits(states[rows]).float() + self.tilts[character[rows]]
            parts.append(tilted.topk(min(_CANDIDATES, size)))
        scores, tokens = map(torch.cat, zip(*parts, strict=True))
        return tokens, scores.softmax(1)


def _likeness(setup: Setup) -> Tensor:
    """[cast, vocabulary]: the nats by which each token, taken alone, suggests each character."""
    assert setup.character is not None
    met = tokens_met(setup.examples, setup.renderer)
    # Nothing is pushed toward a number, and a stop is no part of a voice.
    tokens = sorted({token for token in met if met[token]}.difference(number_tokens(met)))
    cast = cast_of(setup.conversations)
    found = setup.character.likeness_to_each([met[token] for token in tokens], cast)
    likeness = torch.zeros(len(found), setup.backbone.vocabulary_size)
    likeness[:, tokens] = torch.tensor(found, dtype=torch.float32)
    return likeness


def _examples(split: Split, count: int) -> list[Example]:
    """Each holds one reply as several characters', so that an update sees how they differ."""
    draw, cast = random.Random(0), cast_of(split.conversations)
    pairs = [pair for pair in pairs_of(split.conversations) if not pair.message.tool_calls]
    count = count if split.trains else -(-count // 20)
    examples = []
    for pair in draw.sample(pairs, min(count, len(pairs))):
        playing = draw.sample(list(enumerate(cast)), min(len(cast), _MOST_CHARACTERS))
        heard = draw.choice(_MESSAGES_HEARD)
        first, *others = (_row(pair, heard, *each, split) for each in playing or [(0, "")])
        examples.append(replace(first, rivals=tuple(others)))
    return examples


def _row(pair: Pair, heard: int, place: int, name: str, split: Split) -> Example:
    (messages, tools), renderer = pair.prompt, split.renderer
    system = [message for message in messages[:1] if message.role == "system"]
    context = (*system, *[message for message in messages if message.is_spoken][-heard:])
    reply = renderer.reply(pair.reply)[: min(_REPLY_TOKENS, split.max_length // 2)]
    room = split.max_length - len(reply)
    prompt = renderer.prompt(recast(name, context) if name else context, room, tools).tokens
    return Example.of(prompt, reply, Span(0, 0, character=place))
