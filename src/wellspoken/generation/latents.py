"""Replying with a latent-variable model: each prompt draws its latent from the prior."""

from pathlib import Path
from typing import Any, Self
from zlib import crc32

import torch
from torch import Tensor

from wellspoken.objectives import OBJECTIVES
from wellspoken.objectives.baselines.latent import LatentSettings, Prior, conditioning
from wellspoken.training.learner import learnt
from wellspoken.training.run_folder import RunFolder


class Latents:
    """A draw depends on the prompt and on `seed`, and not on what else is in the batch."""

    def __init__(self, prior: Prior, model: Any) -> None:
        self.prior, self.seed = prior.to(model.device).eval(), 0
        conditioning(model, self._shifts)

    @classmethod
    def of(cls, run: str | Path, model: Any) -> Self | None:
        folder = RunFolder(run)
        objective, settings = folder.objective()
        kind = OBJECTIVES.get(objective)
        if kind is None or not issubclass(kind, LatentSettings):
            return None
        weights = learnt(folder.heads, "prior")
        prior = kind.model_validate(settings).prior(len(weights["to_shift.weight"]))
        prior.load_state_dict(weights)
        return cls(prior, model)

    def _shifts(self, contexts: Tensor, prompts: list[Tensor]) -> Tensor:
        shifts = []
        for context, prompt in zip(contexts, prompts, strict=True):
            draw = torch.Generator().manual_seed(crc32(f"{self.seed} {prompt.tolist()}".encode()))
            shifts.append(self.prior.to_shift(self.prior.sample(context[None], draw)))
        return torch.cat(shifts)
