"""Maximum mutual information (Li et al. 2016a): a backward model reranks the beams."""

from typing import ClassVar

from pydantic import Field

from wellspoken.objectives.base import Settings, Stage
from wellspoken.objectives.mle import Mle


class MmiSettings(Settings):
    """`generation/mutual_information.py` replies by these."""

    stands_alone: ClassVar[bool] = False

    beams: int = Field(10, ge=2)
    backward_weight: float = Field(0.5, ge=0, le=1)
    length_bonus: float = 0.5  # nats for each token

    def stages(self) -> list[Stage]:
        return [Stage("likelihood", lambda _: Mle()), backward_stage(1.0)]


def backward_stage(share: float) -> Stage:
    return Stage("backward", lambda _: Mle(), share, backward=True)
