"""What the latent-variable methods share: a latent shifts every state that the decoder reads."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import ClassVar

from pydantic import PositiveInt
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from wellspoken.generation.latents import PriorDraws
from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import NO_TOKEN, Batch
from wellspoken.models.priors import Prior, conditioning, masked_mean
from wellspoken.objectives.base import Objective
from wellspoken.objectives.mle import AfterLikelihood
from wellspoken.objectives.parts.token_loss import token_loss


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
