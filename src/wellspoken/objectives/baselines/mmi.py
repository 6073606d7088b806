"""Maximum mutual information (Li et al. 2016a): a backward model reranks the beams."""

from collections.abc import Sequence

from pydantic import Field
from torch import Tensor

from wellspoken.data import Message
from wellspoken.models.backbone import Backbone
from wellspoken.models.loading import position_limit
from wellspoken.models.renderer import Renderer
from wellspoken.objectives.base import Settings, Stage
from wellspoken.objectives.mle import Mle
from wellspoken.objectives.own_replies import Tokens, log_likelihoods


class MmiSettings(Settings):
    beams: int = Field(10, ge=2)
    backward_weight: float = Field(0.5, ge=0, le=1)
    length_bonus: float = 0.5

    def stages(self) -> list[Stage]:
        return [Stage("likelihood", lambda _: Mle()), backward_stage(1.0)]

    def score(self, forward: Tensor, backward: Tensor, lengths: Tensor) -> Tensor:
        """(1 - λ) log p(reply | context) + λ log p(last turn | reply) + a bonus for each token."""
        weight = self.backward_weight
        return (1 - weight) * forward + weight * backward + self.length_bonus * lengths


def backward_stage(share: float) -> Stage:
    return Stage("backward", lambda _: Mle(), share, backward=True)


def backward_log_likelihoods(
    backward: Backbone,
    renderer: Renderer,
    replies: Sequence[Tokens],
    last_turns: Sequence[str],
    mean: bool = False,
) -> Tensor:
    """The log of p(last turn | reply) for each pair."""
    room = position_limit(backward.model.config)
    prompts = [as_prompt(renderer, renderer.text_of(reply), room) for reply in replies]
    return log_likelihoods(backward, prompts, list(map(renderer.reply, last_turns)), mean)


def as_prompt(renderer: Renderer, text: str, room: int) -> list[int]:
    return renderer.prompt([Message("user", text)], room).tokens
