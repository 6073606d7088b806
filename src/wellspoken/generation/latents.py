"""Replying with a latent-variable model: each prompt draws its latent from the prior."""

from collections.abc import Callable, Mapping
from typing import Any
from zlib import crc32

import torch
from torch import Tensor

from wellspoken.models.priors import GaussianPrior, MixturePrior, Prior
from wellspoken.runs.folder import RunFolder
from wellspoken.runs.weights import load_part

# By objective: its prior, from the width of the states and the recipe's settings.
_PRIORS: dict[str, Callable[[int, Mapping[str, Any]], Prior]] = {
    "cvae": lambda width, given: GaussianPrior(width, given["latent"]),
    "dialogwae": lambda width, given: MixturePrior(
        width, given["latent"], given["components"], given["temperature"]
    ),
}


class PriorDraws:
    """A draw depends on the prompt and on `seed`, and not on what else is in the batch."""

    def __init__(self, prior: Prior) -> None:
        self.prior, self.seed = prior, 0

    def __call__(self, contexts: Tensor, prompts: list[Tensor]) -> Tensor:
        """The shift of each prompt's states, from its mean state: both [prompts, width]."""
        shifts = []
        for context, prompt in zip(contexts, prompts, strict=True):
            draw = torch.Generator().manual_seed(crc32(f"{self.seed} {prompt.tolist()}".encode()))
            shifts.append(self.prior.to_shift(self.prior.sample(context[None], draw)))
        return torch.cat(shifts)


def load_prior(run: RunFolder) -> Prior | None:
    recipe = run.stored_recipe()
    if recipe.get("objective") not in _PRIORS:
        return None
    weights = load_part(run.heads, "prior")
    prior = _PRIORS[recipe["objective"]](len(weights["to_shift.weight"]), recipe["settings"])
    prior.load_state_dict(weights)
    return prior.eval()
