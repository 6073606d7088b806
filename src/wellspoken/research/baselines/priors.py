"""The priors of the latent-variable methods. A latent shifts every state that the decoder reads."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle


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
