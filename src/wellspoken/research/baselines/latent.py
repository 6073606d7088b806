"""What the latent-variable methods share: a latent shifts every state that the decoder reads."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar
from zlib import crc32

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.hooks import RemovableHandle

from wellspoken.choices import ReplyPrecision
from wellspoken.data import Prompt
from wellspoken.generation.options import Decoding
from wellspoken.generation.run_decoder import RunDecoder
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.rendering.batch import NO_TOKEN, Batch
from wellspoken.rendering.renderer import RenderedPrompt
from wellspoken.research.settings import AfterLikelihood
from wellspoken.runs.weights import load_part
from wellspoken.training.objective import Objective


class Prior(nn.Module):
    """All that replying needs beside the backbone."""

    def __init__(self, width: int, latent: int) -> None:
        super().__init__()
        self.to_shift = nn.Linear(latent, width)

    def sample(self, context: Tensor, draw: torch.Generator | None = None) -> Tensor:
        """A latent for each mean context state: [contexts, width] to [contexts, latent]."""
        raise NotImplementedError


class GaussianPrior(Prior):
    def __init__(self, width: int, latent: int) -> None:
        super().__init__(width, latent)
        self.network = mlp(width, 2 * latent)

    def sample(self, context: Tensor, draw: torch.Generator | None = None) -> Tensor:
        return gaussian(self.network(context), draw)


def latent_generator(latent: int) -> nn.Module:
    """Bounded, or the decoder's pull would spread the latents faster than the prior can follow."""
    return nn.Sequential(mlp(latent, latent), nn.Tanh())


class MixturePrior(Prior):
    """Noise from a mixture of Gaussians, chosen among by Gumbel-softmax, through a generator."""

    def __init__(self, width: int, latent: int, components: int, temperature: float) -> None:
        super().__init__(width, latent)
        self.components, self.temperature = components, temperature
        self.network = mlp(width, components * (1 + 2 * latent))
        self.generator = latent_generator(latent)

    def sample(self, context: Tensor, draw: torch.Generator | None = None) -> Tensor:
        parts = self.network(context).view(len(context), self.components, -1)
        logits, gaussians = parts[..., 0], parts[..., 1:]
        gumbel = -torch.empty(logits.shape).exponential_(generator=draw).log().to(logits)
        shares = ((logits + gumbel) / self.temperature).softmax(-1)
        return self.generator((shares[..., None] * gaussian(gaussians, draw)).sum(1))


def mlp(inputs: int, outputs: int, activation: nn.Module | None = None) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 256), activation or nn.Tanh(), nn.Linear(256, outputs))


def gaussian(parameters: Tensor, draw: torch.Generator | None = None) -> Tensor:
    """A sample, from the means and then the log variances along the last axis."""
    mean, log_variance = parameters.chunk(2, -1)
    return mean + (log_variance / 2).exp() * torch.randn(mean.shape, generator=draw).to(mean)


def conditioning(model: Any, shifts: Callable[[Tensor, list[Tensor]], Tensor]) -> RemovableHandle:
    """Add `shifts(mean states, prompts)` to whatever the encoder gives, until this is removed."""

    def shift(_: nn.Module, arguments: tuple[Tensor, ...], named: Any, output: Any) -> Any:
        given = dict(zip(("input_ids", "attention_mask"), arguments, strict=False)) | named
        states, mask = output.last_hidden_state, given["attention_mask"] > 0
        prompts = [row[real] for row, real in zip(given["input_ids"], mask, strict=True)]
        with torch.autocast(states.device.type, enabled=False):
            added = shifts(masked_mean(states, mask), prompts)
        output.last_hidden_state = states + added[:, None].to(states.dtype)
        return output

    return model.get_encoder().register_forward_hook(shift, with_kwargs=True)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """[rows, length, width] and a [rows, length] mask to [rows, width]."""
    return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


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

    def __init__(self, run: str | Path, precision: ReplyPrecision) -> None:
        super().__init__(run, "float32" if precision == "auto" else precision)
        recipe, weights = self.run.stored_recipe(), load_part(self.run.heads, "prior")
        given = recipe["settings"]
        sizes = len(weights["to_shift.weight"]), given["latent"]
        if recipe["objective"] == "cvae":
            prior: Prior = GaussianPrior(*sizes)
        else:
            prior = MixturePrior(*sizes, given["components"], given["temperature"])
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
