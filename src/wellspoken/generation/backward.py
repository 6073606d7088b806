"""Replying by mutual information: of the beams, the one that best predicts the last turn too."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch

from wellspoken.data import Message
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.models.backbone import Backbone
from wellspoken.models.loading import load_model
from wellspoken.models.renderer import Renderer
from wellspoken.objectives.baselines.mmi import MmiSettings, backward_log_likelihoods
from wellspoken.objectives.own_replies import log_likelihoods
from wellspoken.training.run_folder import RunFolder


class BackwardReranker:
    def __init__(
        self, settings: MmiSettings, forward: Any, backward: Any, renderer: Renderer
    ) -> None:
        self.settings, self.renderer = settings, renderer
        self.forward, self.backward = Backbone(forward), Backbone(backward.to(forward.device))

    @classmethod
    def of(cls, run: str | Path, model: Any, renderer: Renderer) -> Self | None:
        folder = RunFolder(run)
        objective, settings = folder.objective()
        if objective != "mmi":
            return None
        return cls(MmiSettings(**settings), model, load_model(folder.backward), renderer)

    def widened(self, decoding: Decoding) -> Decoding:
        if decoding.temperature or decoding.guidance or decoding.rerank:
            raise InputError(
                "An mmi run picks among beams, so it takes no temperature, guidance or rerank. "
                "For those, give the run's model/ folder."
            )
        return decoding if decoding.beams > 1 else replace(decoding, beams=self.settings.beams)

    @torch.no_grad()
    def best(
        self,
        contexts: Sequence[Sequence[Message]],
        prompts: Sequence[list[int]],
        beams: Sequence[list[int]],
    ) -> list[list[int]]:
        """`beams` has equally many for each prompt, without their stop tokens."""
        count, chosen = len(beams) // len(prompts), []
        for number, (context, prompt) in enumerate(zip(contexts, prompts, strict=True)):
            own = beams[number * count : (number + 1) * count]
            last = "".join([turn.content for turn in context if turn.is_spoken][-1:])
            ended = [[*beam, self.renderer.stop_token] for beam in own]
            scores = self.settings.score(
                log_likelihoods(self.forward, [prompt] * count, ended),
                backward_log_likelihoods(self.backward, self.renderer, own, [last] * count),
                torch.tensor(list(map(len, own)), device=self.forward.device),
            )
            chosen.append(own[int(scores.argmax())])
        return chosen
