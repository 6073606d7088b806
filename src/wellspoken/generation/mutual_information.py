"""Replying by mutual information: of the beams, the one that best predicts the last turn too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from wellspoken.data import Message
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.sampler import Sampler
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import Tokens, reply_log_probs
from wellspoken.models.loading import position_limit
from wellspoken.models.renderer import Renderer

BACKWARD = "backward"  # The side model that gives the last turn from the reply.


class MutualInformation:
    """`settings` are those of the `mmi` objective."""

    def __init__(self, sampler: Sampler, backward: Any, settings: Mapping[str, Any]) -> None:
        self.sampler, self.settings = sampler, settings
        self.forward = Backbone(sampler.model)
        self.backward = Backbone(backward.to(sampler.model.device))

    @torch.no_grad()
    def best(
        self, contexts: Sequence[tuple[str, ...]], prompts: Sequence[Tokens], decoding: Decoding
    ) -> list[list[int]]:
        """The tokens of the best reply to each prompt. `contexts` has the same prompts' texts."""
        if decoding.temperature or decoding.guidance or decoding.rerank:
            raise InputError(
                "An mmi run picks among beams, so it takes no temperature, guidance or rerank. "
                "For those, give the run's model/ folder."
            )
        count = decoding.beams if decoding.beams > 1 else self.settings["beams"]
        wide = replace(decoding, beams=count)
        beams = self.sampler.sample(prompts, wide, all_beams=True, show=len(prompts) > 1)
        return [
            self._best_of(beams[row * count : (row + 1) * count], prompt, "".join(context[-1:]))
            for row, (context, prompt) in enumerate(zip(contexts, prompts, strict=True))
        ]

    def _best_of(self, beams: list[list[int]], prompt: Tokens, last_turn: str) -> list[int]:
        renderer, count = self.sampler.renderer, len(beams)
        said = [
            [token for token in beam if token not in self.sampler.stop_tokens] for beam in beams
        ]
        ended = [[*tokens, renderer.stop_token] for tokens in said]
        scores = mutual_information_score(
            reply_log_probs(self.forward, [prompt] * count, ended),
            backward_log_probs(self.backward, renderer, said, [last_turn] * count),
            torch.tensor(list(map(len, said)), device=self.forward.device),
            self.settings,
        )
        return beams[int(scores.argmax())]


def mutual_information_score(
    forward: Tensor, backward: Tensor, lengths: Tensor, settings: Mapping[str, Any]
) -> Tensor:
    """(1 - λ) log p(reply | context) + λ log p(last turn | reply) + a bonus for each token."""
    weight = settings["backward_weight"]
    return (1 - weight) * forward + weight * backward + settings["length_bonus"] * lengths


def backward_log_probs(
    backward: Backbone,
    renderer: Renderer,
    replies: Sequence[Tokens],
    last_turns: Sequence[str],
    mean: bool = False,
) -> Tensor:
    """The log of p(last turn | reply) for each pair, as [pairs]; with `mean`, per token."""
    room = position_limit(backward.model.config)
    prompts = [as_prompt(renderer, renderer.text_of(reply), room) for reply in replies]
    return reply_log_probs(backward, prompts, list(map(renderer.reply, last_turns)), mean)


def as_prompt(renderer: Renderer, text: str, room: int) -> list[int]:
    return renderer.prompt([Message("user", text)], room).tokens
