"""What a model would say if it attended to the last message, and stopped in good time.

The model reads its own draft twice, once with the last message blanked. A token that is as likely
without the message is a habit, and one that is likelier with it is an answer. Decoding this way
would take two passes and a server of our own, so the weights learn to do it in one.
"""

from dataclasses import replace
from math import log

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from wellspoken.data import Message
from wellspoken.generation.repeats import among, continuations, reply_so_far
from wellspoken.objectives.base import Setup
from wellspoken.objectives.parts.habits import number_tokens, said_in, tokens_met
from wellspoken.recipe_files import Table

_BLANK = "..."
_CANDIDATES = 32
_ECHO_TOKENS, _REPEAT_TOKENS = 4, 2


class GuideSettings(Table):
    weight: NonNegativeFloat = 0.05  # For each nat of KL to the guide, beside the contrast.
    attention: NonNegativeFloat = 1.0  # Times what the last message adds to a token, in nats.
    largest_gain: NonNegativeFloat = 1.5  # A copied word gains far more, and would always win.
    plausible: float = Field(default=0.1, gt=0, le=1)  # Of the likeliest token's probability.
    temperature: PositiveFloat = 0.5

    # In nats.
    echo: NonNegativeFloat = 2.0
    repeat: NonNegativeFloat = 3.0
    stop: NonNegativeFloat = 2.0


def without_last_message(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    if not messages or messages[-1].role not in ("user", "tool"):
        return messages
    return (*messages[:-1], replace(messages[-1], content=_BLANK))


class Guide:
    def __init__(self, settings: GuideSettings, setup: Setup) -> None:
        self.settings, self.stop_token = settings, setup.renderer.stop_token
        numbers = number_tokens(tokens_met(setup.examples, setup.renderer))
        self.numbers = torch.tensor(numbers, dtype=torch.long)
        # Helped to stop any sooner, an agent loses the question that follows "I can help".
        self.long_enough = int(np.median([len(reply) for reply in said_in(setup.examples)]))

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
        exempt = stops | among(tokens, self.numbers.to(tokens.device, non_blocking=True)[None])
        echoes = among(tokens, continuations(history, _ECHO_TOKENS)) & ~exempt
        own = reply_so_far(history, said)
        repeats = among(tokens, continuations(own, _REPEAT_TOKENS)) & ~exempt
        scores = scores - settings.echo * echoes - settings.repeat * repeats
        scores += settings.stop * (stops & (said[:, None] >= self.long_enough))

        implausible = scores < scores.amax(1, keepdim=True) + log(settings.plausible)
        scores += settings.attention * torch.where(echoes | repeats, gains.clamp(max=0), gains)
        shares = (scores / settings.temperature).masked_fill(implausible, -torch.inf).softmax(1)
        return tokens, shares
