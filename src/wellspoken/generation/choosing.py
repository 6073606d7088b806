"""From a step's logits to its tokens."""

from math import log
from typing import Any

import torch
from torch import Tensor
from transformers import TopKLogitsWarper, TopPLogitsWarper

from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.repeats import continuations, marked
from wellspoken.generation.token_loop import Step

_PLAUSIBLE_SHARE = 0.1


def discourage_repeats(logits: Tensor, history: Tensor, decoding: Decoding) -> Tensor:
    """The usual two penalties, over context and reply, and blind to padding."""
    if decoding.repetition_penalty != 1:
        penalty = decoding.repetition_penalty
        lowered = torch.where(logits < 0, logits * penalty, logits / penalty)
        logits = torch.where(marked(history, logits.shape[1]), lowered, logits)
    if decoding.no_repeat_ngram:
        banned = marked(continuations(history, decoding.no_repeat_ngram), logits.shape[1])
        logits = logits.masked_fill(banned, -torch.inf)
    return logits


def guided(logits: Tensor, bare_logits: Tensor, strength: float) -> Tensor:
    """c + w (c - u): among the plausible tokens, favour those that the context makes likelier."""
    implausible = logits < logits.amax(1, keepdim=True) + log(_PLAUSIBLE_SHARE)
    return (logits + strength * (logits - bare_logits)).masked_fill(implausible, -torch.inf)


class Chooser:
    """Picks each row's next token as `decoding` says: a step to [rows]."""

    def __init__(self, decoding: Decoding, stop_tokens: list[int], device: torch.device) -> None:
        self.decoding, self.stop_tokens = decoding, stop_tokens
        self.random = torch.Generator(device).manual_seed(decoding.seed)
        self.limits: list[Any] = [TopKLogitsWarper(decoding.top_k)] if decoding.top_k else []
        self.limits += [TopPLogitsWarper(decoding.top_p)] if decoding.top_p < 1 else []

    def __call__(self, step: Step) -> Tensor:
        logits = self.penalised(step.logits, step.history)
        if step.bare_logits is not None:
            logits = guided(logits, step.bare_logits, self.decoding.guidance)
        if not self.decoding.temperature:
            return logits.argmax(-1)
        logits = logits / self.decoding.temperature
        for limit in self.limits:
            logits = limit(step.history, logits)
        return torch.multinomial(logits.softmax(-1), 1, generator=self.random)[:, 0]

    def penalised(self, logits: Tensor, history: Tensor) -> Tensor:
        lowered = discourage_repeats(logits, history, self.decoding)
        if lowered is not logits:
            # Every earlier turn ends with a stop token, and ending this one repeats nothing.
            lowered[:, self.stop_tokens] = logits[:, self.stop_tokens]
        return lowered
