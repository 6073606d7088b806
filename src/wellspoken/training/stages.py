"""Running each stage to its best checkpoint, from wherever it was left."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

import torch
from accelerate import PartialState
from torch import Tensor
from transformers import TrainerCallback

from wellspoken.data.preferences import Preference
from wellspoken.errors import InputError, TrainingStopped
from wellspoken.generation.decoding_options import Decoding
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import dtype_of
from wellspoken.models.sharing import will_shard
from wellspoken.objectives.base import Setup, Stage
from wellspoken.objectives.parts.contrast import preference_stage
from wellspoken.objectives.parts.examples import Split
from wellspoken.runs.folder import RunFolder
from wellspoken.runs.weights import load_part
from wellspoken.terminal import note
from wellspoken.training import planning
from wellspoken.training.callbacks import Checkpointer, ProgressReporter, SeedEachStep, StopOnSignal
from wellspoken.training.check import Candidate, Check
from wellspoken.training.checkpoints import Checkpoints, Selection
from wellspoken.training.learner import Learner
from wellspoken.training.model_factory import ModelFactory
from wellspoken.training.preferences import own_preferences
from wellspoken.training.preparation import PreparedData
from wellspoken.training.recipe import Recipe
from wellspoken.training.samples import SampleWriter
from wellspoken.training.trainer import StagePlan, StageTrainer


@dataclass
class Run:
    recipe: Recipe
    folder: RunFolder
    factory: ModelFactory
    data: PreparedData
    samples: SampleWriter
    decoding: Decoding  # As the exported model will reply.
    side_models: dict[str, Path] = field(default_factory=dict)  # The weights of each, once trained.
    plain: Path | None = None  # The weights that stages on trial had to beat.
    heads: dict[str, Tensor] = field(default_factory=dict)  # Of the last objective that has any.

    def backbone(self, weights: Path | None) -> Backbone:
        return Backbone(self.factory.model(weights), lean=not will_shard())

    def stages(self) -> list[Stage]:
        stages = self.recipe.objective_settings.stages()
        if self.data.train.preferences:
            stages.append(preference_stage(self.recipe.preference_beta))
        return stages

    def train_stages(self) -> Path:
        """Returns the file with the chat model's best weights."""
        stages = self.stages()
        weights: Path | None = None
        for on_trial, alike in groupby(enumerate(stages), lambda each: bool(each[1].strengths)):
            plain, candidates = weights, list[Candidate]()
            for number, stage in alike:
                if not (result := self._result(stage, number, weights)):
                    continue
                if stage.side_model:
                    self.side_models[stage.side_model] = result
                    continue
                start = weights if stage.scales_alone else None
                weights, self.heads = result, load_part(result, "objective") or self.heads
                candidates += [Candidate(stage.name, result, s, start) for s in stage.strengths]
            if on_trial and plain:
                self.plain, weights = plain, self.check().best(plain, candidates)
        assert weights is not None
        return weights

    def splits(self, setup: Setup, found: Sequence[Preference]) -> tuple[Split, Split]:
        """For training and validation. What a stage `found` takes the place of people's votes."""
        packs = setup.backbone.packs
        train, valid = (
            s._replace(shares_openings=packs) for s in (self.data.train, self.data.valid)
        )
        if found:
            return train._replace(preferences=found), valid._replace(preferences=())
        return train, valid

    def plan(
        self, stage: Stage, number: int = 0, splits: tuple[Split, Split] | None = None
    ) -> StagePlan:
        recipe, share, processes = self.recipe, stage.share, PartialState().num_processes
        train, valid = (
            stage.examples(split, recipe.seed)
            for split in splits or (self.data.train, self.data.valid)
        )
        if not (train and valid):
            raise InputError(
                f"The {stage.name} stage finds nothing to {'validate' if train else 'train'} on in "
                "this data. Give more of it, or choose another --objective."
            )
        if stage.find_preferences:
            recipe, share = recipe.model_copy(update={"epochs": 1, "max_steps": None}), 1
        updates = planning.plan(train, recipe, share, processes, number)
        assert recipe.learning_rate is not None
        return StagePlan(train, valid, updates, recipe.learning_rate * stage.learning_rate)

    def setup(self, weights: Path | None = None) -> Setup:
        return Setup(
            self.backbone(weights),
            self.factory.renderer,
            self.data.train.examples,
            self.data.pairs,
            self.recipe.vectors,
            {name: self.backbone(file) for name, file in self.side_models.items()},
            self.data.character.log_odds if self.data.character else None,
            self.data.train.conversations,
            self.data.character,
        )

    def learner(self, stage: Stage, setup: Setup | None = None) -> Learner:
        setup = setup or self.setup()
        torch.manual_seed(self.recipe.seed)
        return Learner(setup.backbone, stage.build(setup), dtype_of(self.recipe.precision))

    def check(self) -> Check:
        train, valid = self.data.train.conversations, self.data.valid.conversations
        renderer, character = self.factory.renderer, self.data.character
        return Check(self.folder, train, valid, renderer, self.decoding, self.backbone, character)

    def _result(self, stage: Stage, number: int, weights: Path | None) -> Path | None:
        """The stage's best weights; None if it found nothing to learn from."""
        checkpoints = Checkpoints(self.folder.checkpoints / stage.name)
        checkpoints.verify()
        if checkpoints.result.exists():
            return checkpoints.result
        setup = self.setup(weights)
        found: Sequence[Preference] = ()
        if stage.find_preferences:
            found = own_preferences(stage, number, setup, self.recipe, self.folder)
            if not found:
                return None
        plan = self.plan(stage, number, self.splits(setup, found))
        self._train(stage, self.learner(stage, setup), plan, checkpoints)
        return checkpoints.result

    def _train(
        self, stage: Stage, learner: Learner, plan: StagePlan, checkpoints: Checkpoints
    ) -> None:
        total = len(plan.updates)
        figure, earliest_share = stage.selection(learner.objective)
        selection = Selection(figure, earliest_share * total, self.recipe.patience)
        per_pass = median(map(len, plan.updates)) / self.recipe.accumulation
        if advice := learner.objective.advice(per_pass):
            note(advice)

        step = checkpoints.latest()
        log = [] if step is None else checkpoints.log_at(step)
        if step != total and not selection.has_stalled(log):
            if step is not None:
                note(f"Resuming {stage.name} after update {step:,} of {total:,}.")
            log = self._update(stage, learner, plan, checkpoints, selection)
        best = selection.best_step(log)
        if best is None:
            raise InputError(
                f"The {stage.name} stage selects its checkpoint by {figure!r}, which its objective "
                "never reports. Add that figure to its Outcome."
            )
        stalled = "Validation stopped improving. " if selection.has_stalled(log) else ""
        note(f"{stalled}Keeping {stage.name} update {best:,}, the best by {figure}.")
        PartialState().wait_for_everyone()
        if PartialState().is_main_process:
            self.folder.write_log(stage.name, log)
            # TensorBoard writes beside the checkpoints, which are about to go.
            for events in checkpoints.folder.glob("runs/*"):
                events.rename(self.folder.logs / f"{stage.name}-{events.name}")
            checkpoints.finish(best)
        PartialState().wait_for_everyone()

    def _update(
        self,
        stage: Stage,
        learner: Learner,
        plan: StagePlan,
        checkpoints: Checkpoints,
        selection: Selection,
    ) -> list[dict[str, Any]]:
        """Train from the latest checkpoint to the stage's end, and return its log."""
        step, stop = checkpoints.latest(), StopOnSignal()
        checkpointer = Checkpointer(
            checkpoints, selection, partial(self.folder.write_log, stage.name)
        )
        callbacks: list[TrainerCallback] = [
            SeedEachStep(),
            ProgressReporter(stage.name),
            checkpointer,
            stop,
        ]
        trainer = StageTrainer(learner, plan, self.recipe, checkpoints.folder, callbacks)
        # A side model does not reply, and no process of a sharded one can do so alone.
        if not (stage.side_model or trainer.is_fsdp_enabled):
            trainer.add_callback(self.samples.callback(stage.name, learner))
        with stop:
            trainer.train(None if step is None else str(checkpoints.at(step)))
        if stop.stopped:
            raise TrainingStopped(
                f"Interrupted, with a checkpoint saved in {self.folder.path}. "
                "Repeat the command with --resume to go on."
            )
        return trainer.state.log_history
