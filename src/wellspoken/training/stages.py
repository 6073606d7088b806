"""Running one stage to its best checkpoint, from wherever it was left."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import torch
from accelerate import PartialState

from wellspoken.errors import TrainingStopped
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import uses_bfloat16
from wellspoken.objectives.base import Setup, Stage
from wellspoken.terminal import note
from wellspoken.training.callbacks import Interruption, Keeping, Reporting, Reseeding
from wellspoken.training.checkpoints import Checkpoints, Selection
from wellspoken.training.learner import Learner, restore_backbone
from wellspoken.training.planning import plan
from wellspoken.training.preparation import Prepared, with_context_dropout
from wellspoken.training.recipe import Recipe
from wellspoken.training.run_folder import RunFolder
from wellspoken.training.start import Start
from wellspoken.training.trainer import StageTrainer, Work

_FEW_NEGATIVES = 4


@dataclass
class Run:
    recipe: Recipe
    folder: RunFolder
    start: Start
    prepared: Prepared
    backward: Path | None = None  # The backward model's weights, once it is trained.

    def backbone(self, weights: Path | None) -> Backbone:
        backbone = Backbone(self.start.model())
        if weights is not None:
            restore_backbone(backbone, weights)
        return backbone

    def train_stages(self) -> Path:
        """Returns the file with the chat model's best weights."""
        weights = None
        for number, stage in enumerate(self.recipe.objective_settings.stages()):
            checkpoints = Checkpoints(self.folder.checkpoints / stage.name)
            if not checkpoints.result.exists():
                self._train(stage, self.work(stage, number), weights, checkpoints)
            if stage.backward:
                self.backward = checkpoints.result
            else:
                weights = checkpoints.result
        assert weights is not None
        return weights

    def work(self, stage: Stage, number: int = 0) -> Work:
        recipe, prepared = self.recipe, self.prepared
        train, valid = prepared.backward if stage.backward else (prepared.train, prepared.valid)
        bare_prompt = self.start.renderer.bare_prompt
        examples = with_context_dropout(train, stage.context_dropout, bare_prompt, recipe.seed)
        updates = plan(examples, recipe, stage.share, PartialState().num_processes, number)
        assert recipe.learning_rate is not None
        return Work(examples, valid, updates, recipe.learning_rate * stage.learning_rate)

    def learner(self, stage: Stage, weights: Path | None = None) -> Learner:
        backbone, prepared = self.backbone(weights), self.prepared
        setup = Setup(
            backbone,
            self.start.renderer,
            prepared.train,
            prepared.pairs,
            self.recipe.vectors,
            self.backbone(self.backward) if self.backward else None,
            prepared.character.log_odds if prepared.character else None,
        )
        torch.manual_seed(self.recipe.seed)
        return Learner(backbone, stage.build(setup), uses_bfloat16(self.recipe.precision))

    def _train(
        self, stage: Stage, work: Work, weights: Path | None, checkpoints: Checkpoints
    ) -> None:
        learner, total = self.learner(stage, weights), len(work.updates)
        objective, interruption = learner.objective, Interruption()
        selection = Selection(objective.selects_by, objective.warm_up * total, self.recipe.patience)
        write_log = partial(self.folder.write_log, stage.name)
        if objective.contrasts_in_batch:
            self._warn_of_few_negatives(work)

        step = checkpoints.latest()
        log = [] if step is None else checkpoints.log_at(step)
        if step != total and not selection.has_stalled(log):
            if step is not None:
                note(f"Resuming {stage.name} after update {step:,} of {total:,}.")
            keeping = Keeping(checkpoints, selection, write_log)
            callbacks = [Reseeding(), Reporting(stage.name), keeping, interruption]
            trainer = StageTrainer(learner, work, self.recipe, checkpoints.folder, callbacks)
            with interruption:
                trainer.train(None if step is None else str(checkpoints.at(step)))
            log = trainer.state.log_history
        if interruption.stopped:
            raise TrainingStopped(
                f"Interrupted, with a checkpoint saved in {self.folder.path}. "
                "Repeat the command with --resume to go on."
            )
        best = selection.best_step(log)
        assert best is not None, "the last update is always validated"
        stalled = "Validation stopped improving. " if selection.has_stalled(log) else ""
        note(f"{stalled}Keeping {stage.name} update {best:,}, the best by {selection.figure}.")
        PartialState().wait_for_everyone()
        if PartialState().is_main_process:
            write_log(log)
            # TensorBoard writes beside the checkpoints, which are about to go.
            for events in checkpoints.folder.glob("runs/*"):
                events.rename(self.folder.logs / f"{stage.name}-{events.name}")
            checkpoints.finish(best)
        PartialState().wait_for_everyone()

    def _warn_of_few_negatives(self, work: Work) -> None:
        together = median(map(len, work.updates)) / self.recipe.accumulation
        if together < _FEW_NEGATIVES:
            note(
                f"A forward pass holds about {together:.0f} example(s), so there are few or no "
                "in-batch negatives, and accumulation adds none. `attribute` still learns from its "
                "perturbed negatives; a larger --batch-size gives it more."
            )
