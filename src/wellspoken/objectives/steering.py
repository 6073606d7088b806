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


class Candidates(NamedTuple):
    tokens: Tensor  # [rows, k], likeliest first
    scores: Tensor  # their logits; minus infinity for the implausible


def plausible(logits: Tensor, share: float) -> Candidates:
    """The tokens at least `share` times as likely as the likeliest."""
    scores, tokens = logits.topk(min(CANDIDATES, logits.shape[1]))
    scores = scores.float()
    return Candidates(
        tokens, scores.masked_fill(scores < scores[:, :1] + np.log(share), -torch.inf)
    )


def guided(candidates: Candidates, bare_logits: Tensor, strength: Tensor | float) -> Candidates:
    """c + w (c - u): favour what the context makes likelier. `bare_logits` are the candidates'."""
    tokens, scores = candidates
    gain = torch.where(scores.isfinite(), scores - bare_logits, 0)
    return Candidates(tokens, scores + strength * gain)


@dataclass(frozen=True)
class Preferences:
    """Bonuses and penalties, in nats."""

    rarity: Tensor | float  # per nat of a token's surprisal
    repeat: float  # for a content word that the reply already has
    echo: float  # for completing a trigram of the context or the reply
    pair_echo: float  # for completing a bigram
    stop: float  # for ending the reply

    def apply(
        self, candidates: Candidates, history: Tensor, said: Tensor, vocabulary: Vocabulary
    ) -> Candidates:
        tokens, scores = candidates
        stops = tokens == vocabulary.stop_token
        repeats = among(tokens, reply_so_far(history, said)) & vocabulary.is_content[tokens]
        echoes = self.echo * among(tokens, continuations(history, 3))
        echoes += self.pair_echo * among(tokens, continuations(history, 2))
        penalty = torch.where(stops, self.stop, self.repeat * repeats + echoes)
        return Candidates(tokens, scores + self.rarity * vocabulary.surprisal[tokens] - penalty)
