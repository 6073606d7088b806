"""What an objective is to the trainer."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from torch import Tensor, nn

from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.data import Conversation, Pair
from wellspoken.generation.engine import Sampler
from wellspoken.models.backbone import Backbone
from wellspoken.recipe_files import Table
from wellspoken.rendering.batch import Batch
from wellspoken.rendering.examples import Example, render, without_context
from wellspoken.rendering.renderer import Renderer

if TYPE_CHECKING:
    from wellspoken.personas.character import Character
    from wellspoken.training.run import Run

# So that batches of any size add up to one figure.
SumAndCount = tuple[Tensor, Tensor | int]

NLL = "nll"  # The validation metric for plain likelihood: nats per reply token.


class Progress(NamedTuple):
    """How far a stage has come, in updates."""

    step: int
    total: int


@dataclass
class Outcome:
    """A batch's loss as a sum. The trainer divides once, by the whole update's reply tokens.

    `metrics` are for validation. The trainer adds `nll` where they lack it.
    """

    loss: Tensor
    metrics: dict[str, SumAndCount] = field(default_factory=dict)


class Objective(nn.Module):
    """A loss, with any heads of its own. It is handed the backbone, and does not own it."""

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        raise NotImplementedError

    def summarise(self, means: dict[str, float]) -> dict[str, float]:
        """The validation metrics to log, from their means."""
        return means

    def replying(self, backbone: Backbone) -> AbstractContextManager[object]:
        """A block within which the backbone behaves as it will when the finished run replies."""
        return nullcontext()

    def advice(self, examples_per_pass: float) -> str | None:
        """What the user should know before the stage trains."""
        return None


class Split(NamedTuple):
    """A run's training data, or its validation data."""

    conversations: Sequence[Conversation]
    examples: Sequence[Example]
    renderer: Renderer
    max_length: int
    trains: bool
    shares_openings: bool = False  # The model reads what a batch's examples open with only once.

    def render(self, conversations: Sequence[Conversation]) -> list[Example]:
        """Other conversations, rendered as the run's own are."""
        return render(conversations, self.renderer, self.max_length).examples


class Setup(NamedTuple):
    """What an objective is built from. The backbone has the weights that the stage starts with."""

    backbone: Backbone
    renderer: Renderer
    examples: Sequence[Example]  # The training conversations, rendered.
    pairs: Sequence[Pair] = ()  # Their replies and tool calls, by `Batch.pair`.
    vectors: str = DEFAULT_VECTORS
    side_models: Mapping[str, Backbone] = MappingProxyType({})  # What earlier stages trained.
    conversations: Sequence[Conversation] = ()  # The training conversations.
    character: "Character | None" = None  # Whom the replies are to sound like.

    @property
    def sampler(self) -> Sampler:
        """Writes replies with the backbone, as it is at the time of each call."""
        return Sampler(self.backbone.model, self.renderer)


@dataclass(frozen=True)
class Stage:
    """One stretch of training with one objective."""

    name: str  # Of its log and its checkpoints.
    build: Callable[[Setup], Objective]
    share: float = 1.0  # Of the run's epochs or updates.
    learning_rate: float = 1.0  # Times the run's.
    context_dropout: float = 0.0  # The share of replies that also train without their context.
    # Called for the training split and for the validation split. By default, their own examples.
    make_examples: Callable[[Split], Sequence[Example]] | None = None
    side_model: str | None = None  # It trains a copy, which is exported under this name.
    selects_by: str = NLL  # The validation metric that is lowest at the best checkpoint.
    selects_after: float = 0.0  # The share of its updates before which none is the best.

    def examples(self, split: Split, seed: int) -> Sequence[Example]:
        examples = list(self.make_examples(split) if self.make_examples else split.examples)
        count = round(self.context_dropout * len(examples)) if split.trains else 0
        chosen, bare_prompt = Random(seed).sample(examples, count), split.renderer.bare_prompt
        return examples + [bare for each in chosen for bare in without_context(each, bare_prompt)]


class Settings(Table):
    """An objective's `[settings]`, and the training that they describe.

    Give it `stages`, or `train` where one step depends on what another finds.
    """

    needs_encoder: ClassVar[str] = ""  # Why a decoder-only model will not do, if so.
    learning_rate_factor: ClassVar[float] = 1.0  # Times a pretrained model's default rate.
    stands_alone: ClassVar[bool] = True  # The exported weights are all that replying needs.
    can_remember: ClassVar[bool] = False  # Its `train` tries a memory.
    has_reference: ClassVar[bool] = False  # A stage holds a frozen copy of the weights that train.
    with_persona: ClassVar[dict[str, Any] | None] = None  # The defaults that use a persona model.

    def stages(self) -> list[Stage]:
        return []

    def train(self, run: "Run") -> Path:
        """Train, and return the file of the weights to keep."""
        weights = None
        for stage in self.stages():
            result = run.train(stage, start=weights)
            weights = weights if stage.side_model else result
        assert weights is not None
        return weights

    def label_replies(
        self, splits: Sequence[Sequence[Conversation]], vectors: str, character: "Character | None"
    ) -> Sequence[np.ndarray | None]:
        """For the training and the validation split, any `Span.bins`, as [replies, labels]."""
        return [None, None]

    @classmethod
    def defaults(cls, from_scratch: bool) -> dict[str, Any]:
        """The defaults that depend on whether the model is pretrained."""
        return {}

    @property
    def needs_persona(self) -> bool:
        return False
