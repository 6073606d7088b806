"""A judge that also minds whether a model's replies, taken together, sound like their speaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Assessment, Judge

if TYPE_CHECKING:
    from wellspoken.personas.character import Character
    from wellspoken.personas.recognition import Recognition

_OUT_OF_CHARACTER = 0.3  # The share of its quality that a reply loses in the wrong voice.


def voice_fit(share: float) -> float:
    """1 at the script's own rate. Being recognised more often costs as much as less often."""
    return 1 - _OUT_OF_CHARACTER * min(abs(share - 1), 1)


@dataclass
class InCharacterJudge(Judge):
    """Give it all of one model's replies at a time, as one line says little about who speaks."""

    judge: Judge
    character: "Character"
    aim: float  # How often the script's own lines are recognised.

    def assess(self, replies: Sequence[Reply]) -> list[Assessment]:
        fit = voice_fit(self.share(replies))
        return [each._replace(quality=fit * each.quality) for each in self.judge.assess(replies)]

    def share(self, replies: Sequence[Reply]) -> float:
        """How often their speakers are recognised, as a share of how often the script's are."""
        return self._recognition(replies).rate / self.aim

    def is_caricature(self, plain: Sequence[Reply], replies: Sequence[Reply]) -> bool:
        """Whether they are clearly easier to recognise than the script and the `plain` replies."""
        found = self._recognition(replies)
        return (found.rate - found.error) / self.aim > max(self.share(plain), 1)

    def _recognition(self, replies: Sequence[Reply]) -> "Recognition":
        texts, prompts = [each.reply for each in replies], [each.messages for each in replies]
        return self.character.recognition(texts, prompts)
