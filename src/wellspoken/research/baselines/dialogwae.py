"""DialogWAE (Gu et al. 2019): a critic draws the prior's latents toward the recognised ones."""

from collections.abc import Callable
from functools import partial

import torch
from accelerate.utils import reduce
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from wellspoken.models.backbone import Backbone
from wellspoken.rendering.batch import Batch
from wellspoken.research.baselines.latent import (
    LatentObjective,
    LatentSettings,
    MixturePrior,
    gaussian,
    latent_generator,
    mlp,
    reconstruct,
)
from wellspoken.training.objective import Outcome, Progress, Setup, Stage, SumAndCount

_CRITIC_RATE = 1e-3


class DialogWaeSettings(LatentSettings):
    components: PositiveInt = 3
    temperature: PositiveFloat = 0.1
    critic_steps: PositiveInt = 5  # for each step of the networks that it judges
    gradient_penalty: NonNegativeFloat = 10.0

    def stages(self) -> list[Stage]:
        # Reconstruction says nothing of the prior, so the last checkpoint is kept.
        return self.after_likelihood(Stage("dialogwae", partial(DialogWae, self), selects_after=1))


def gradient_penalty(critic: Callable[[Tensor], Tensor], first: Tensor, second: Tensor) -> Tensor:
    """Σ (|∇ critic| - 1)², at random points between the pairs."""
    between = first.lerp(second, torch.rand_like(first[:, :1])).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (slope.norm(dim=1) - 1).square().sum()


class Critic(nn.Module):
    """It takes several steps to the trainer's one, so it trains itself, by RMSprop."""

    mean_squares: Tensor

    def __init__(self, width: int, settings: DialogWaeSettings) -> None:
        super().__init__()
        self.settings = settings
        self.network = mlp(width + settings.latent, 1, nn.LeakyReLU(0.2)).requires_grad_(False)
        # A buffer, so that it is in every checkpoint.
        self.register_buffer(
            "mean_squares", torch.ones_like(parameters_to_vector(self.parameters()))
        )

    def forward(self, context: Tensor, z: Tensor) -> Tensor:
        return self.network(torch.cat([context, z], dim=1))

    def learn(self, context: Tensor, recognised: Tensor, drawn: Tensor) -> None:
        critic, weights = partial(self, context), list(self.requires_grad_(True).parameters())
        for _ in range(self.settings.critic_steps):
            penalty = self.settings.gradient_penalty * gradient_penalty(critic, recognised, drawn)
            loss = ((critic(drawn) - critic(recognised)).sum() + penalty) / len(context)
            slope = reduce(parameters_to_vector(torch.autograd.grad(loss, weights)), "mean")
            self.mean_squares.lerp_(slope.square(), 0.1)
            step = _CRITIC_RATE * slope / (self.mean_squares.sqrt() + 1e-8)
            for weight, part in zip(weights, step.split([w.numel() for w in weights]), strict=True):
                weight.data -= part.view_as(weight)
        self.requires_grad_(False)


class DialogWae(LatentObjective):
    def __init__(self, settings: DialogWaeSettings, setup: Setup) -> None:
        super().__init__()
        width, latent = setup.backbone.context_width, settings.latent
        self.prior = MixturePrior(width, latent, settings.components, settings.temperature)
        self.critic = Critic(width, settings)
        self.recognition, self.generator = mlp(2 * width, 2 * latent), latent_generator(latent)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        def recognise(context: Tensor, reply: Tensor) -> Tensor:
            return self.generator(gaussian(self.recognition(torch.cat([context, reply], dim=1))))

        nats, context, recognised = reconstruct(backbone, batch, self.prior, recognise)
        with torch.autocast(backbone.device.type, enabled=False):
            context = context.detach()
            drawn = self.prior.sample(context)
            if self.training:
                self.critic.learn(context, recognised.detach(), drawn.detach())
            distance = (self.critic(context, recognised) - self.critic(context, drawn)).sum()
        metrics: dict[str, SumAndCount] = {"reconstruction": (nats, len(batch.targets))}
        return Outcome(nats + distance, metrics | {"distance": (distance, len(drawn))})
