"""Rescoring a model's likeliest next tokens toward a better reply.

Only tokens that the model finds plausible are rescored, so a name or a fixed phrase that has no
alternative survives every penalty.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wellspoken.attributes import is_content_word, words
from wellspoken.objectives.base import Setup
from wellspoken.objectives.repeats import among, continuations, reply_so_far

CANDIDATES = 32


class Vocabulary(NamedTuple):
    """What steering knows of each token."""

    surprisal: Tensor  # minus the log of its share of the training replies' tokens
    is_content: Tensor
    stop_token: int

    @classmethod
    def of(cls, setup: Setup) -> "Vocabulary":
        size = setup.backbone.vocabulary_size
        said = [e.tokens[span.start : span.end] for e in setup.examples for span in e.spans]
        counts = np.bincount(np.concatenate(said), minlength=size)
        # Past one in ten thousand, rarer is no better: it would only reward slips of the tongue.
        surprisal = -np.log(counts / counts.sum() + 1e-4)
        is_content = torch.zeros(size, dtype=torch.bool)
        for token in counts.nonzero()[0].tolist():
            is_content[token] = any(map(is_content_word, words(setup.renderer.text_of([token]))))
        return cls(torch.tensor(surprisal).float(), is_content, setup.renderer.stop_token)

    def to(self, device: torch.device) -> "Vocabulary":
        return Vocabulary(self.surprisal.to(device), self.is_content.to(device), self.stop_token)


def implausible(scores: Tensor, share: float) -> Tensor:
    """Whether a token is less than `share` times as likely as the likeliest of its row."""
    return scores < scores.amax(1, keepdim=True) + np.log(share)


def guided(logits: Tensor, bare_logits: Tensor, strength: Tensor | float) -> Tensor:
    """c + w (c - u): favour what the context makes likelier."""
    return logits + strength * (logits - bare_logits)


class Choice(NamedTuple):
    """The likeliest next tokens at some positions, and what came before each position."""

    tokens: Tensor  # [positions, candidates]
    logits: Tensor
    bare_logits: Tensor  # without the context
    history: Tensor  # [positions, length], padded on the left
    said: Tensor  # [positions]: how many tokens of the history are the reply's


@dataclass(frozen=True)
class Steering:
    guidance: Tensor | float
    rarity: Tensor | float
    repeat: float
    reach: float
    pair_echo: float
    topic: float
    stop: float
    plausibility: float

    def scores(self, choice: Choice, vocabulary: Vocabulary) -> Tensor:
        tokens, logits, bare_logits, history, said = choice
        stops, is_content = tokens == vocabulary.stop_token, vocabulary.is_content[tokens]
        again = among(tokens, reply_so_far(history, said)) & is_content
        repeats = (again | among(tokens, continuations(history, 3))) & ~stops
        scores = guided(logits, bare_logits, self.guidance) - self.repeat * repeats
        scores += self.rarity * vocabulary.surprisal[tokens] - self.stop * stops
        scores -= self.pair_echo * (among(tokens, continuations(history, 2)) & ~stops)
        scores += self.topic * (among(tokens, history) & is_content & ~repeats)
        ruled_out = implausible(logits - self.reach * repeats, self.plausibility)
        return scores.masked_fill(ruled_out, -torch.inf)
