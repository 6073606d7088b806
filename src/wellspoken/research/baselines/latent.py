"""What the latent-variable methods share: a latent shifts every state that the decoder reads."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar
from zlib import crc32

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from wellspoken.choices import Precision
from wellspoken.data import Prompt
from wellspoken.generation.options import Decoding
from wellspoken.generation.run_decoder import RunDecoder
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.rendering.batch import NO_TOKEN, Batch
from wellspoken.rendering.renderer import RenderedPrompt
from wellspoken.research.after_likelihood import AfterLikelihood
from wellspoken.research.baselines.priors import (
    GaussianPrior,
    MixturePrior,
    Prior,
    conditioning,
    masked_mean,
)
from wellspoken.runs.weights import load_part
from wellspoken.training.objective import Objective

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


class LatentDecoder(RunDecoder):
    """Each prompt draws its latent from the run's prior."""

    def __init__(self, run: str | Path, precision: Precision) -> None:
        super().__init__(run, precision)
        recipe, weights = self.run.stored_recipe(), load_part(self.run.heads, "prior")
        prior = _PRIORS[recipe["objective"]](len(weights["to_shift.weight"]), recipe["settings"])
        prior.load_state_dict(weights)
        self._draws = PriorDraws(prior.eval().to(self.sampler.model.device))
        conditioning(self.sampler.model, self._draws)

    def render(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[RenderedPrompt]:
        self._draws.seed = decoding.seed
        return super().render(prompts, decoding)


class LatentSettings(AfterLikelihood):
    needs_encoder: ClassVar[str] = "adds its latent to an encoder's states"
    stands_alone: ClassVar[bool] = False

    latent: PositiveInt = 64

    def prior(self, width: int) -> Prior:
        raise NotImplementedError


class LatentObjective(Objective):
    prior: Prior

    def replying(self, backbone: Backbone) -> AbstractContextManager[object]:
        return conditioning(backbone.model, PriorDraws(self.prior))


def reconstruct(
    backbone: Backbone, batch: Batch, prior: Prior, recognise: Callable[[Tensor, Tensor], Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    """The replies' cross-entropy under `recognise(context, reply)`; the contexts; the latents."""
    alone = pad_sequence(batch.targets.split(batch.length.tolist()), True, NO_TOKEN)
    mask = alone != NO_TOKEN
    encoded = backbone.model.get_encoder()(input_ids=alone * mask, attention_mask=mask.long())
    reply, found = masked_mean(encoded.last_hidden_state, mask), []

    def shifts(context: Tensor, _: list[Tensor]) -> Tensor:
        found.extend([context, recognise(context, reply)])
        return prior.to_shift(found[1])

    with conditioning(backbone.model, shifts):
        states = backbone.encode_and_decode(batch).tokens
    return token_loss(backbone, states, batch.targets).total, found[0], found[1]
