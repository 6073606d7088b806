"""`train --dry-run`: what a run would take, from a few real steps of each part of it."""

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from pathlib import Path
from time import perf_counter
from typing import TypeVar

import torch
from accelerate import PartialState
from safetensors.torch import save_file

from wellspoken.choices import FROM_SCRATCH
from wellspoken.data import pairs_of
from wellspoken.data.preferences import Preference
from wellspoken.errors import TrainingStopped
from wellspoken.memory.store import Memory
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import best_device
from wellspoken.models.loading import load_config, stored_dtype
from wellspoken.models.memory import device_memory, peak_memory, resident_memory
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import Example
from wellspoken.training import batch_sampler, defaults
from wellspoken.training.config import TrainConfig
from wellspoken.training.default.recall import noted_replies
from wellspoken.training.learner import Learner, learnt_part
from wellspoken.training.memory_estimate import (
    ModelSize,
    advising_on_memory,
    smaller_passes,
    smaller_weights,
)
from wellspoken.training.objective import Progress, Stage
from wellspoken.training.optimizer import make_optimizer
from wellspoken.training.run import PairFinder, Run
from wellspoken.training.selection import Candidate
from wellspoken.training.trainer import StagePlan

_USABLE = 0.9  # Of a device's memory.

Result = TypeVar("Result")

_FEWEST_PASSES, _MOST_PASSES, _SECONDS_OF_PASSES = 2, 8, 10
_DRAFTS_ON_A_CPU, _DRAFTS_ELSEWHERE, _CHECKED, _REMEMBERED = 48, 1024, 8, 40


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


def estimate_run(
    config: TrainConfig, prepare: Callable[[], Run], steps: Callable[[Run], object]
) -> Estimate:
    """Go through a run's `steps` with a `Profiler` in the place of the run that `prepare` gives."""
    estimate = Estimate(device_memory(PartialState().device))
    if config.model not in FROM_SCRATCH:
        size = ModelSize.of(load_config(config.model))
        estimate.weights = weights = size.weight_bytes(config)
        for flags, smaller in smaller_weights(config).items():
            estimate.savings[flags] = weights - size.weight_bytes(smaller)
        # On a CPU, the system would end the process without a word.
        if weights > _USABLE * estimate.available:
            return estimate
    with suppress(TrainingStopped), advising_on_memory(config):
        run = Profiler(**vars(prepare()))
        examples = run.data.train.examples
        estimate.tokens = sum(len(each.tokens) for each in examples)
        estimate.reply_tokens = sum(each.reply_tokens for each in examples)
        estimate.savings |= dict.fromkeys(smaller_passes(run.config))
        run.seconds = run.samples.budget.elapsed
        steps(run)
        replying = run.samples.expected_seconds(run.seconds, run.first_replies or 0)
        estimate.updates, estimate.seconds = run.updates, run.seconds + replying
        estimate.peak_memory = run.peak_memory()
    return estimate


@dataclass
class Profiler(Run):
    """A run that times a little of each step, and keeps no weights.

    So every step has the untrained model, whose replies may differ in length from a trained one's.
    """

    seconds: float = 0.0
    updates: dict[str, int] = field(default_factory=dict)
    first_replies: float | None = None  # The seconds for the first validation's samples.
    scales: dict[str, float] = field(default_factory=dict)  # All of a stage's pairs, over ours.

    def train(self, stage: Stage, start: Path | None = None, epochs: float | None = None) -> Path:
        scale, (loading, setup) = self.scales.get(stage.name, 1.0), _timed(self.setup)
        plan = self.plan(stage, setup, self._number(stage.name), epochs)
        updates = self.updates[stage.name] = round(len(plan.updates) * scale)
        building, learner = _timed(lambda: self.learner(stage, setup).to(PartialState().device))
        training = self._training(learner, plan) * scale
        saves = ceil(updates / defaults.save_steps(self.config, updates))
        validation = self._validation(learner, plan) + self._saving(learner)
        if stage.side_model:
            self.side_models[stage.side_model] = self.folder.path
        elif self.first_replies is None:
            self.first_replies, _ = _timed(lambda: self.samples.write_during("first", learner))
        self.seconds += loading + building + training + saves * validation
        return self.folder.path

    def find_pairs(
        self, stage: str, weights: Path | None, find: PairFinder, share: float, most: int
    ) -> list[Preference]:
        number, (loading, setup) = self._number(stage), _timed(self.setup)
        queries = self._queries(share, number)[:most]
        few = queries[: _DRAFTS_ON_A_CPU if best_device().type == "cpu" else _DRAFTS_ELSEWHERE]
        scale = self.scales[stage] = len(queries) / max(len(few), 1)
        drafting, pairs = _timed(lambda: self._find(find, setup, few, number))
        self.seconds += loading + drafting * scale
        return pairs

    def select(self, plain: Path, candidates: Sequence[Candidate]) -> Path:
        selection = self._selection()
        if candidates and (few := selection.queries[:_CHECKED]):
            loading, (_, backbone) = _timed(lambda: (selection.judge, self.backbone(None)))
            judging, _ = _timed(lambda: selection.replies("profile", backbone, few))
            self.seconds += loading + judging * (1 + len(candidates)) * len(
                selection.queries
            ) / len(few)
        return plain

    def remember(self) -> Memory | None:
        """That of a few chats."""
        if not self.config.memory:
            return None
        chats = self.data.train.conversations
        few = [chat for chat in chats if chat.pairs()][:_REMEMBERED]
        building, memory = _timed(lambda: Memory.build(few, self.documents))
        self.seconds += building * len(chats) / len(few)
        self.scales["recall"] = noted_replies(len(pairs_of(chats))) / noted_replies(
            len(pairs_of(few))
        )
        return memory

    def try_memory(self, memory: Memory, plain: Path, noted: Path | None) -> Path | None:
        """It is taken to help."""
        trial = self._trial(memory)
        if few := trial.queries[:_CHECKED]:
            ways = (False, True) if noted else (False,)
            seconds, _ = _timed(lambda: [trial.tried(plain, each, few) for each in ways])
            self.seconds += seconds * len(trial.queries) / len(few)
        return plain

    def backbone(self, weights: Path | None) -> Backbone:
        return super().backbone(None)

    def peak_memory(self) -> int:
        memory = peak_memory(PartialState().device)
        if best_device().type != "cpu":
            return memory
        # Weights that change type for the export are held twice, as their file is mapped.
        dtypes = {self.factory.export_dtype, stored_dtype(self.factory.model_config)}
        exported = self.factory.parameters * sum(dtype.itemsize for dtype in dtypes)
        self.factory.release()
        return max(memory, resident_memory() + exported)

    def _training(self, learner: Learner, plan: StagePlan) -> float:
        config, world = self.config, PartialState()
        place = config.accumulation, world.num_processes, world.process_index
        passes = [
            [plan.train[index] for index in part]
            for update in plan.updates
            for part in batch_sampler.split(update, *place)
        ]
        optimizer = make_optimizer(learner.parameter_groups(0), 0, config)

        def update(examples: list[Example]) -> None:
            # Past any warm-up, so that every term of the loss is on.
            learner.train()(collate(examples), Progress(1, 1))["loss"].backward()
            torch.nn.utils.clip_grad_norm_(learner.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()

        # The first pass makes the optimiser's state, and the largest one decides the peak.
        largest = max(passes, key=_tokens)
        update(largest[:1])
        return self._extrapolated(update, passes, largest)

    @torch.no_grad()
    def _validation(self, learner: Learner, plan: StagePlan) -> float:
        batches = batch_sampler.validation_batches(plan.valid, self.config)
        passes = [[plan.valid[index] for index in batch] for batch in batches]

        def validate(examples: list[Example]) -> None:
            learner.eval()(collate(examples), Progress(1, 1))

        return self._extrapolated(validate, passes, max(passes, key=_tokens))

    def _saving(self, learner: Learner) -> float:
        """The optimiser's state is twice the weights again."""
        file = Path(self.folder.path, "weights")
        state = learnt_part(learner, learner.state_dict())
        return 3 * _timed(lambda: save_file(state, file))[0]

    def _extrapolated(
        self,
        work: Callable[[list[Example]], None],
        passes: list[list[Example]],
        first: list[Example],
    ) -> float:
        """The seconds for all `passes`, from the `first` and a few others."""
        others = [each for each in passes if each is not first]
        chosen = [first, *random.Random(0).sample(others, min(len(others), _MOST_PASSES - 1))]
        seconds, tokens = 0.0, 0
        for count, examples in enumerate(chosen, 1):
            seconds += _timed(partial(work, examples))[0]
            tokens += _tokens(examples)
            if count >= _FEWEST_PASSES and seconds > _SECONDS_OF_PASSES:
                break
        return seconds / tokens * sum(map(_tokens, passes))


def _timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started, result = perf_counter(), work()
    if best_device().type != "cpu":
        torch.accelerator.synchronize()
    return perf_counter() - started, result


def _tokens(examples: Sequence[Example]) -> int:
    return sum(example.size for example in examples)
