"""Running each stage to its best checkpoint, from wherever it was left."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from accelerate import PartialState
from transformers import TrainerCallback

from wellspoken.errors import InputError, TrainingStopped
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import uses_bfloat16
from wellspoken.objectives.base import Setup, Stage
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import note
from wellspoken.training import planning
from wellspoken.training.callbacks import Checkpointer, ProgressReporter, SeedEachStep, StopOnSignal
from wellspoken.training.checkpoints import Checkpoints, Selection
from wellspoken.training.learner import Learner, restore_backbone
from wellspoken.training.model_factory import ModelFactory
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
    side_models: dict[str, Path] = field(default_factory=dict)  # The weights of each, once trained.

    def backbone(self, weights: Path | None) -> Backbone:
        backbone = Backbone(self.factory.model())
        if weights is not None:
            restore_backbone(backbone, weights)
        return backbone

    def train_stages(self) -> Path:
        """Returns the file with the chat model's best weights."""
        weights = None
        for number, stage in enumerate(self.recipe.objective_settings.stages()):
            checkpoints = Checkpoints(self.folder.checkpoints / stage.name)
            if not checkpoints.result.exists():
                self._train(stage, self.plan(stage, number), weights, checkpoints)
            if stage.side_model:
                self.side_models[stage.side_model] = checkpoints.result
            else:
                weights = checkpoints.result
        assert weights is not None
        return weights

    def plan(self, stage: Stage, number: int = 0) -> StagePlan:
        recipe, processes = self.recipe, PartialState().num_processes
        train, valid = (stage.examples(s, recipe.seed) for s in (self.data.train, self.data.valid))
        if not (train and valid):
            raise InputError(
                f"The {stage.name} stage finds nothing to {'validate' if train else 'train'} on in "
                "this data. Give more of it, or choose another --objective."
            )
        updates = planning.plan(train, recipe, stage.share, processes, number)
        assert recipe.learning_rate is not None
        return StagePlan(train, valid, updates, recipe.learning_rate * stage.learning_rate)

    def learner(self, stage: Stage, weights: Path | None = None) -> Learner:
        backbone, data = self.backbone(weights), self.data
        setup = Setup(
            backbone,
            self.factory.renderer,
            data.train.examples,
            data.pairs,
            self.recipe.vectors,
            {name: self.backbone(file) for name, file in self.side_models.items()},
            data.character.log_odds if data.character else None,
        )
        torch.manual_seed(self.recipe.seed)
        return Learner(backbone, stage.build(setup), uses_bfloat16(self.recipe.precision))

    def _train(
        self, stage: Stage, plan: StagePlan, weights: Path | None, checkpoints: Checkpoints
    ) -> None:
        learner, total = self.learner(stage, weights), len(plan.updates)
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
