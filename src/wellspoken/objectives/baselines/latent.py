"""What the latent-variable methods share: a latent shifts every state that the decoder reads."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.hooks import RemovableHandle

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import NO_TOKEN, Batch
from wellspoken.objectives.likelihood import token_loss
from wellspoken.objectives.mle import AfterLikelihood


class Prior(nn.Module):
    """All that replying needs beside the backbone."""

    def __init__(self, width: int, latent: int) -> None:
        super().__init__()
        self.to_shift = nn.Linear(latent, width)

    def sample(self, context: Tensor, draw: torch.Generator | None = None) -> Tensor:
        raise NotImplementedError


class LatentSettings(AfterLikelihood):
    needs_encoder: ClassVar[str] = "adds its latent to an encoder's states"

    latent: PositiveInt = 64

    def prior(self, width: int) -> Prior:
        raise NotImplementedError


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
            added = shifts(_mean(states, mask), prompts)
        output.last_hidden_state = states + added[:, None].to(states.dtype)
        return output

    return model.get_encoder().register_forward_hook(shift, with_kwargs=True)


def reconstruct(
    backbone: Backbone, batch: Batch, prior: Prior, recognise: Callable[[Tensor, Tensor], Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    """The replies' cross-entropy under `recognise(context, reply)`; the contexts; the latents."""
    alone = pad_sequence(batch.targets.split(batch.length.tolist()), True, NO_TOKEN)
    mask = alone != NO_TOKEN
    encoded = backbone.model.get_encoder()(input_ids=alone * mask, attention_mask=mask.long())
    reply, found = _mean(encoded.last_hidden_state, mask), []

    def shifts(context: Tensor, _: list[Tensor]) -> Tensor:
        found.extend([context, recognise(context, reply)])
        return prior.to_shift(found[1])

    with conditioning(backbone.model, shifts):
        states = backbone.encode_and_decode(batch).tokens
    return token_loss(backbone, states, batch.targets).total, found[0], found[1]


def _mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
