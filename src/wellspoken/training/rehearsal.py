"""What a run would take, from a rehearsal of a few real steps of each part of it."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, TypeVar

import torch
from accelerate import PartialState
from safetensors.torch import save_file

from wellspoken.data.preferences import Preference
from wellspoken.models.batch import collate
from wellspoken.models.examples import Example
from wellspoken.models.hardware import computing_in, dtype_of
from wellspoken.models.loading import stored_dtype
from wellspoken.models.memory import peak_memory, resident_memory
from wellspoken.objectives.base import Progress, Setup, Stage
from wellspoken.training import defaults, planning
from wellspoken.training.learner import Learner, learnt_part
from wellspoken.training.stages import Run
from wellspoken.training.trainer import StagePlan

Result = TypeVar("Result")

_FEWEST_PASSES, _MOST_PASSES, _SECONDS_OF_PASSES = 2, 8, 10
_DRAFTS_ON_A_CPU, _DRAFTS_ELSEWHERE, _CHECKED = 48, 1024, 8


class Cost(NamedTuple):
    updates: dict[str, int]  # Of each stage.
    seconds: float
    memory: int  # The peak, in bytes.


class Rehearsal:
    """It runs the untrained model, whose replies may differ in length from the trained one's."""

    def __init__(self, run: Run) -> None:
        self.run, self.device = run, PartialState().device
        self.updates: dict[str, int] = {}
        self.first_replies: float | None = None

    def cost(self) -> Cost:
        """`run.folder` must be a scratch folder."""
        run, seconds = self.run, self.run.samples.budget.elapsed
        stages = run.stages()
        seconds += sum(self._stage(stage, number) for number, stage in enumerate(stages))
        if candidates := sum(len(stage.strengths) for stage in stages):
            seconds += run.check().rehearse(candidates, _CHECKED)
        seconds += run.samples.expected_seconds(seconds, self.first_replies or 0)
        memory = peak_memory(self.device)
        if self.device.type == "cpu":
            # Weights that change type on loading are held twice, as their file is mapped.
            dtypes = {run.factory.export_dtype, stored_dtype(run.factory.config)}
            exported = run.factory.parameters * sum(dtype.itemsize for dtype in dtypes)
            run.factory.release()
            memory = max(memory, resident_memory() + exported)
        return Cost(self.updates, seconds, memory)

    def _stage(self, stage: Stage, number: int) -> float:
        run = self.run
        seconds, setup = self._timed(run.setup)
        found: Sequence[Preference] = ()
        scale = 1.0
        if stage.find_preferences:
            drafting, found, scale = self._drafts(stage, number, setup)
            seconds += drafting * scale
            if not found:
                return seconds
        plan = run.plan(stage, number, run.splits(setup, found))
        updates = self.updates[stage.name] = round(len(plan.updates) * scale)
        building, learner = self._timed(lambda: run.learner(stage, setup).to(self.device))
        training = self._training(learner, plan) * scale
        saves = ceil(updates / defaults.save_steps(run.recipe, updates))
        validation = self._validation(learner, plan) + self._saving(learner)
        if self.first_replies is None and not stage.side_model:
            self.first_replies, _ = self._timed(lambda: run.samples.write_during("first", learner))
        return seconds + building + training + saves * validation

    def _drafts(
        self, stage: Stage, number: int, setup: Setup
    ) -> tuple[float, Sequence[Preference], float]:
        """The seconds for a few prompts, what they gave, and how many times as many there are."""
        assert stage.find_preferences is not None
        recipe, processes = self.run.recipe, PartialState().num_processes
        places = planning.replies_within(setup.examples, recipe, stage.share, processes, number)
        few = places[: _DRAFTS_ON_A_CPU if self.device.type == "cpu" else _DRAFTS_ELSEWHERE]
        few, total = few[: stage.most_prompts], len(places[: stage.most_prompts])
        find, pairs = stage.find_preferences, [setup.pairs[place] for place in few]
        setup.backbone.to(self.device)
        with computing_in(dtype_of(recipe.precision), self.device):
            return *self._timed(lambda: find(setup, pairs)), total / len(few)

    def _training(self, learner: Learner, plan: StagePlan) -> float:
        recipe, world = self.run.recipe, PartialState()
        place = recipe.accumulation, world.num_processes, world.process_index
        passes = [
            [plan.train[index] for index in part]
            for update in plan.updates
            for part in planning.split(update, *place)
        ]
        optimizer = torch.optim.AdamW(learner.parameter_groups(0), lr=0, fused=True)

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
        batches = planning.validation_batches(plan.valid, self.run.recipe)
        passes = [[plan.valid[index] for index in batch] for batch in batches]

        def validate(examples: list[Example]) -> None:
            learner.eval()(collate(examples), Progress(1, 1))

        return self._extrapolated(validate, passes, max(passes, key=_tokens))

    def _saving(self, learner: Learner) -> float:
        """The optimiser's state is twice the weights again."""
        file = Path(self.run.folder.path, "weights")
        state = learnt_part(learner, learner.state_dict())
        return 3 * self._timed(lambda: save_file(state, file))[0]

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
            seconds += self._timed(partial(work, examples))[0]
            tokens += _tokens(examples)
            if count >= _FEWEST_PASSES and seconds > _SECONDS_OF_PASSES:
                break
        return seconds / tokens * sum(map(_tokens, passes))

    def _timed(self, work: Callable[[], Result]) -> tuple[float, Result]:
        started, result = perf_counter(), work()
        if self.device.type != "cpu":
            torch.accelerator.synchronize()
        return perf_counter() - started, result


def _tokens(examples: Sequence[Example]) -> int:
    return sum(example.size for example in examples)
