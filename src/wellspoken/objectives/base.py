"""What an objective is to the trainer."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from wellspoken.attributes import DEFAULT_VECTORS
from wellspoken.data import Conversation, Pair
from wellspoken.data.preferences import Preference
from wellspoken.generation.mutual_information import BACKWARD
from wellspoken.generation.sampler import Sampler
from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch
from wellspoken.models.examples import Example
from wellspoken.models.renderer import Renderer
from wellspoken.objectives.parts.examples import Split, backward_examples, with_context_dropout
from wellspoken.recipe_files import Table

if TYPE_CHECKING:
    from wellspoken.personas.character import Character

# So that batches of any size add up to one figure.
SumAndCount = tuple[Tensor, Tensor | int]

NLL = "nll"  # The validation figure for plain likelihood: nats per reply token.

_FEW_NEGATIVES = 4


class Progress(NamedTuple):
    """How far a stage has come, in updates."""

    step: int
    total: int


@dataclass
class Outcome:
    """A batch's loss as a sum. The trainer divides once, by the whole update's reply tokens.

    `tallies` are figures for validation. The trainer adds `nll` where they lack it.
    """

    loss: Tensor
    tallies: dict[str, SumAndCount] = field(default_factory=dict)


class Objective(nn.Module):
    """A loss, with any heads of its own. It is handed the backbone, and does not own it."""

    # For a stage that does not give its own `selects_by` and `selects_after`.
    selects_by = NLL
    warm_up = 0.0

    contrasts_in_batch = False

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        raise NotImplementedError

    def summarise(self, means: dict[str, float]) -> dict[str, float]:
        """The validation figures to log, from the means of the tallies."""
        return means

    def replying(self, backbone: Backbone) -> AbstractContextManager[object]:
        """A block within which the backbone behaves as it will when the finished run replies."""
        return nullcontext()

    def advice(self, examples_per_pass: float) -> str | None:
        """What the user should know before the stage trains."""
        if not self.contrasts_in_batch or examples_per_pass >= _FEW_NEGATIVES:
            return None
        return (
            f"A forward pass holds about {examples_per_pass:.0f} example(s), so there are few or "
            "no in-batch negatives, and accumulation adds none. `attribute` still learns from its "
            "perturbed negatives; a larger --batch-size gives it more."
        )


class Setup(NamedTuple):
    """What an objective is built from. The backbone has the weights that the stage starts with."""

    backbone: Backbone
    renderer: Renderer
    examples: Sequence[Example]  # The training conversations, rendered.
    pairs: Sequence[Pair] = ()  # Their replies and tool calls, by `Batch.pair`.
    vectors: str = DEFAULT_VECTORS
    side_models: Mapping[str, Backbone] = MappingProxyType({})  # What earlier stages trained.
    in_character: Callable[[Sequence[str]], np.ndarray] | None = None  # Log odds for each text.
    conversations: Sequence[Conversation] = ()  # The training conversations.
    character: "Character | None" = None  # Whom the replies are to sound like.

    @property
    def sampler(self) -> Sampler:
        """Writes replies with the backbone, as it is at the time of each call."""
        return Sampler(self.backbone.model, self.renderer)

    @property
    def backward(self) -> Backbone | None:
        return self.side_models.get(BACKWARD)


@dataclass(frozen=True)
class Stage:
    """One stretch of training. It starts from the best checkpoint of the stage before."""

    name: str
    build: Callable[[Setup], Objective]
    share: float = 1.0  # of the run's epochs or updates
    learning_rate: float = 1.0  # times the recipe's
    context_dropout: float = 0.0  # the share of replies that also train without their context
    backward: bool = False  # Short for a side model that gives the last turn from the reply.
    # Called for the training split and for the validation split. By default, their own examples.
    make_examples: Callable[[Split], Sequence[Example]] | None = None
    side_model: str | None = None  # It trains a copy, which is exported under this name.
    selects_by: str | None = None  # The validation figure that is lowest at the best checkpoint.
    selects_after: float | None = None  # The share of its updates before which none is the best.
    # Called once with `share` of the run's replies. The stage makes one pass over what it returns.
    find_preferences: Callable[[Setup, Sequence[Pair]], Sequence[Preference]] | None = None
    # It is on trial: its result is kept, at the best of these, only if its replies are better.
    strengths: tuple[float, ...] = ()
    most_prompts: int | None = None  # That `find_preferences` uses, for a dry run's estimate.
    scales_alone: bool = False  # Its strengths start from the stage before, not the plain model.

    def __post_init__(self) -> None:
        if self.backward:
            object.__setattr__(self, "make_examples", backward_examples)
            object.__setattr__(self, "side_model", BACKWARD)

    def examples(self, split: Split, seed: int) -> Sequence[Example]:
        examples = self.make_examples(split) if self.make_examples else split.examples
        share = self.context_dropout if split.trains else 0
        return with_context_dropout(examples, share, split.renderer.bare_prompt, seed)

    def selection(self, objective: Objective) -> tuple[str, float]:
        """`selects_by` and `selects_after`, or else the objective's."""
        after = objective.warm_up if self.selects_after is None else self.selects_after
        return self.selects_by or objective.selects_by, after


class Weights(Table):
    """How much each attribute counts. Zero switches it off."""

    specificity: NonNegativeFloat = 1.0
    repetitiveness: NonNegativeFloat = 1.0
    relatedness: NonNegativeFloat = 1.0
    informativeness: NonNegativeFloat = 1.0
    character: NonNegativeFloat = 0.0  # A recipe with a `persona` makes it 1.


class Settings(Table):
    """An objective's `[settings]`, and the training that they describe."""

    needs_encoder: ClassVar[str] = ""  # Why a decoder-only model will not do, if so.
    default_pace: ClassVar[float] = 1.0  # Times a pretrained model's rate, where none is given.
    stands_alone: ClassVar[bool] = True  # The exported weights are all that replying needs.
    # Where settings have been added since: the defaults of a run that began without them.
    first_defaults: ClassVar[dict[str, Any]] = {}

    def stages(self) -> list[Stage]:
        raise NotImplementedError

    def verify(self) -> None:
        """Raise an InputError now for whatever would stop a later stage."""

    def binned_attributes(self) -> list[str]:
        """The attributes whose bins each batch must carry."""
        return []

    @classmethod
    def defaults(cls, from_scratch: bool) -> dict[str, Any]:
        """The defaults that depend on whether the model is pretrained."""
        return {}

    @classmethod
    def as_begun(cls, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults with which to resume a run that `stored` these settings."""
        return cls.first_defaults if cls.first_defaults.keys() - stored.keys() else {}

    @classmethod
    def in_character(cls) -> dict[str, Any] | None:
        """The defaults that make it use a persona model; None if it cannot."""
        return {"weights": {"character": 1}} if "weights" in cls.model_fields else None

    @property
    def needs_persona(self) -> bool:
        return bool(self.model_dump().get("weights", {}).get("character"))
