"""`train --dry-run`: what a run would take. Nothing is kept."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory

from accelerate import PartialState

from wellspoken.errors import TrainingStopped
from wellspoken.models.loading import load_config
from wellspoken.models.memory import device_memory
from wellspoken.models.scratch import FROM_SCRATCH
from wellspoken.runs.folder import RunFolder
from wellspoken.training.fitting import (
    ModelSize,
    advising_on_memory,
    smaller_passes,
    smaller_weights,
)
from wellspoken.training.recipe import Recipe
from wellspoken.training.rehearsal import Rehearsal
from wellspoken.training.stages import Run

_USABLE = 0.9  # Of a device's memory.


@dataclass
class Estimate:
    """Memory is in bytes, on one device. What could not be tried, for lack of memory, is None."""

    available: int
    weights: int | None = None  # With their gradients and optimiser state.
    tokens: int | None = None  # In one pass over the training data.
    reply_tokens: int | None = None
    updates: dict[str, int] = field(default_factory=dict)  # Of each stage.
    seconds: float | None = None
    peak_memory: int | None = None
    # Flags that take less memory, each with the bytes that it saves, where that is known.
    savings: dict[str, int | None] = field(default_factory=dict)

    @property
    def fits(self) -> bool:
        return self.peak_memory is not None and self.peak_memory <= _USABLE * self.available


def estimate_run(recipe: Recipe, prepare: Callable[[RunFolder], Run]) -> Estimate:
    estimate = Estimate(device_memory(PartialState().device))
    if recipe.model not in FROM_SCRATCH:
        size = ModelSize.of(load_config(recipe.model))
        estimate.weights = weights = size.weight_bytes(recipe)
        for flags, smaller in smaller_weights(recipe).items():
            estimate.savings[flags] = weights - size.weight_bytes(smaller)
        # On a CPU, the system would end the process without a word.
        if weights > _USABLE * estimate.available:
            return estimate
    with TemporaryDirectory() as scratch, suppress(TrainingStopped), advising_on_memory(recipe):
        run = prepare(RunFolder(scratch))
        examples = run.data.train.examples
        estimate.tokens = sum(len(each.tokens) for each in examples)
        estimate.reply_tokens = sum(each.reply_tokens for each in examples)
        estimate.savings |= dict.fromkeys(smaller_passes(run.recipe))
        estimate.updates, estimate.seconds, estimate.peak_memory = Rehearsal(run).cost()
    return estimate
