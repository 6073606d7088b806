"""The default: plain fine-tuning, and then a round with the model's own replies.

The model drafts a reply to each training prompt. It learns to prefer the person's reply to a faulty
draft (SPIN, Chen et al. 2024) or to a reply from another point, and a guide corrects each draft
token by token. The run keeps the result only if its validation replies are better.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from wellspoken.data import Pair
from wellspoken.data.preferences import Preference
from wellspoken.errors import InputError
from wellspoken.evaluation.judge.asked import AskedJudge
from wellspoken.generation.systems import find_system
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.models.sharing import shared_out
from wellspoken.objectives.base import Settings, Setup, Stage
from wellspoken.objectives.mle import Mle
from wellspoken.objectives.parts.contrast import Contrast, Weighting
from wellspoken.objectives.parts.guide import GuideSettings
from wellspoken.objectives.parts.pair_examples import contrast_examples
from wellspoken.objectives.parts.rivals import Rivals, worth_asking
from wellspoken.objectives.parts.voice import VoiceSettings

_SAMPLES_FOR_A_TEACHER = 3


class RankedSettings(Settings):
    # Readers prefer the replies of a model that has kept more of what it knew.
    default_pace: ClassVar[float] = 0.4

    rounds: PositiveInt = 1
    round_share: PositiveFloat = 1.0  # of the run's epochs, but no prompt comes twice in a round
    prompts: PositiveInt = 5000  # at most, in a round
    pace: PositiveFloat = 0.75  # times the recipe's learning rate
    beta: PositiveFloat = Weighting().beta
    likelihood: NonNegativeFloat = 0.01
    guide: GuideSettings = GuideSettings()
    strengths: list[PositiveFloat] = Field([0.5, 1.0], min_length=1)
    samples: NonNegativeInt = 0
    teacher: str | None = None
    voice: VoiceSettings | None = None  # A recipe with a `persona` has one.

    def stages(self) -> list[Stage]:
        rounds = [
            Stage(
                f"contrast-{number}",
                partial(Contrast, Weighting(self.beta, self.likelihood), guide=self.guide),
                self.round_share,
                self.pace,
                make_examples=partial(contrast_examples, with_drafts=True),
                selects_after=1,  # Likelihood is best before the contrast has acted.
                find_preferences=self._find_preferences,
                strengths=tuple(self.strengths) if number == self.rounds else (1.0,),
                most_prompts=self.prompts,
            )
            for number in range(1, self.rounds + 1)
        ]
        return [
            Stage("likelihood", lambda _: Mle()),
            *rounds,
            *([self.voice.stage()] if self.voice else []),
        ]

    @classmethod
    def defaults(cls, from_scratch: bool) -> dict[str, Any]:
        return {"pace": 0.25} if from_scratch else {}

    @classmethod
    def in_character(cls) -> dict[str, Any]:
        return {"voice": {}}

    @property
    def needs_persona(self) -> bool:
        return self.voice is not None

    def verify(self) -> None:
        if self.teacher is not None:
            _ = _teacher(self.teacher).model.identity  # A server is asked which model it has.

    def _find_preferences(self, setup: Setup, pairs: Sequence[Pair]) -> list[Preference]:
        teacher = None if self.teacher is None else _teacher(self.teacher)
        samples = self.samples or (_SAMPLES_FOR_A_TEACHER if teacher else 0)
        rivals = Rivals(setup, samples, teacher)
        return shared_out(rivals.preferences, worth_asking(pairs)[: self.prompts])


def _teacher(location: str) -> AskedJudge:
    system = find_system(location)
    if isinstance(system, StoredReplies):
        raise InputError(f"{location} is a replies file. Give --teacher a chat model or a URL.")
    if "://" in location and ((url := urlsplit(location)).username is not None or url.query):
        raise InputError(
            "The teacher's URL is stored in the run's recipe, so it cannot hold a password or a "
            "query. Put URL=KEY in WELLSPOKEN_API_KEYS."
        )
    return AskedJudge(system)
