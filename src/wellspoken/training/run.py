"""What an objective can do with a run: train a stage, try a memory, find pairs, select a model.

Each step stores its result in the run folder, so a resumed run goes through the same steps and
skips those that are done.
"""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from accelerate import PartialState
from torch import Tensor
from transformers import TrainerCallback

from wellspoken.atomic import private_folder
from wellspoken.data import Message, write_json_lines
from wellspoken.data.preferences import Preference, read_preferences
from wellspoken.errors import InputError, MissingModel, TrainingStopped
from wellspoken.generation.int8 import int8_pays, try_int8
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Query
from wellspoken.memory.documents import Passage
from wellspoken.memory.store import Memory
from wellspoken.models.backbone import Backbone
from wellspoken.models.distributed import map_across_processes, together, will_shard
from wellspoken.models.hardware import computing_in, dtype_of
from wellspoken.models.kernels.fused_layers import train_in_int8
from wellspoken.replying.confidence import Policy
from wellspoken.runs.folder import RunFolder
from wellspoken.runs.weights import load_part
from wellspoken.terminal import note
from wellspoken.training import batch_sampler
from wellspoken.training.callbacks import Checkpointer, ProgressReporter, SeedEachStep, StopOnSignal
from wellspoken.training.checkpoints import BestCheckpoint, Checkpoints
from wellspoken.training.config import TrainConfig
from wellspoken.training.default.memory_trial import MemoryTrial
from wellspoken.training.learner import Learner
from wellspoken.training.mle import Mle
from wellspoken.training.model_factory import ModelFactory
from wellspoken.training.objective import Setup, Stage
from wellspoken.training.preparation import PreparedData
from wellspoken.training.samples import SampleWriter
from wellspoken.training.selection import Candidate, ModelSelection
from wellspoken.training.trainer import StagePlan, StageTrainer

PairFinder = Callable[[Setup, Sequence[Query]], list[Preference]]


@dataclass
class Run:
    """Weights are passed around as files. None stands for those of the model as it was given."""

    config: TrainConfig
    folder: RunFolder
    factory: ModelFactory
    data: PreparedData
    samples: SampleWriter
    decoding: Decoding  # As the exported model will reply.
    documents: Sequence[Passage] = ()

    # What the steps leave to be exported beside the model.
    side_models: dict[str, Path] = field(default_factory=dict)
    plain: Path | None = None  # The weights that the candidates had to beat.
    heads: dict[str, Tensor] = field(default_factory=dict)  # Of the last objective that has any.

    _steps: set[str] = field(default_factory=set)
    _stage_numbers: dict[str, int] = field(default_factory=dict)

    def train(self, stage: Stage, start: Path | None = None, epochs: float | None = None) -> Path:
        """The stage's best weights. With `epochs`, it takes those instead of the run's."""
        checkpoints, number = (
            Checkpoints(self.folder.checkpoints / stage.name),
            self._number(stage.name),
        )
        self._take(f"stage {stage.name.casefold()!r}")
        checkpoints.verify()
        if not checkpoints.result.exists():
            setup = self.setup(start)
            plan = self.plan(stage, setup, number, epochs)
            self._train(stage, self.learner(stage, setup), plan, checkpoints)
        if stage.side_model:
            self.side_models[stage.side_model] = checkpoints.result
        else:
            self.heads = load_part(checkpoints.result, "objective") or self.heads
        return checkpoints.result

    def find_pairs(
        self, stage: str, weights: Path | None, find: PairFinder, share: float, most: int
    ) -> list[Preference]:
        """What `find` makes of the `most` first prompts that `share` of the run's epochs reach."""
        world, file = PartialState(), self.folder.preferences / f"{stage}.jsonl"
        number, is_stored = self._number(stage), file.exists()
        world.wait_for_everyone()
        if not is_stored:
            found = self._find(
                find, self.setup(weights), self._queries(share, number)[:most], number
            )
            if world.is_main_process:
                private_folder(self.folder.preferences)
                write_json_lines((each.as_record() for each in found), file)
            world.wait_for_everyone()
        return read_preferences(file) if file.stat().st_size else []

    def select(self, plain: Path, candidates: Sequence[Candidate]) -> Path:
        """The best candidate whose replies are better than the `plain` model's, or else that."""
        self._take("model selection")
        self.plain = plain
        return self._selection().best(plain, candidates)

    def remember(self) -> Memory | None:
        """The memory of the run's conversations and documents, if it is to try one."""
        folder, world = self.folder, PartialState()
        if not self.config.memory or (folder.policy.exists() and not folder.memory.exists()):
            return None
        with together():
            try:
                if world.is_main_process and not folder.memory.exists():
                    built = Memory.build(folder.training_conversations(), self.documents)
                    built.save(folder.memory)
            except MissingModel as error:
                if self.documents:
                    raise
                note(f"The run goes on without a memory. {error.cause}")
        return Memory.open(folder.memory) if folder.memory.exists() else None

    def try_memory(self, memory: Memory, plain: Path, noted: Path | None) -> Path | None:
        """The weights to use with the memory. None if it does not help, and then it is deleted."""
        folder, world = self.folder, PartialState()
        if not folder.policy.exists():
            with computing_in(dtype_of(self.config.precision), world.device):
                decision = self._trial(memory).decide(plain, noted, self.config.threshold or 0)
            world.wait_for_everyone()
            if world.is_main_process:
                decision.record(folder)
            world.wait_for_everyone()
        policy, self.plain = Policy.read(folder.policy), plain
        if not policy.uses_memory and world.is_main_process:
            shutil.rmtree(folder.memory)
        return None if not policy.uses_memory else noted if policy.reads_notes else plain

    def backbone(self, weights: Path | None) -> Backbone:
        return Backbone(self.factory.model(weights), fused=not will_shard())

    def setup(self, weights: Path | None = None) -> Setup:
        return Setup(
            self.backbone(weights),
            self.factory.renderer,
            self.data.train.examples,
            self.data.pairs,
            self.config.vectors,
            {name: self.backbone(file) for name, file in self.side_models.items()},
            self.data.train.conversations,
            self.data.character,
        )

    def plan(
        self, stage: Stage, setup: Setup, number: int = 0, epochs: float | None = None
    ) -> StagePlan:
        config, processes = self.config, PartialState().num_processes
        train, valid = (
            stage.examples(split._replace(shares_openings=setup.backbone.packs), config.seed)
            for split in (self.data.train, self.data.valid)
        )
        if not (train and valid):
            raise InputError(
                f"The {stage.name} stage finds nothing to {'validate' if train else 'train'} on in "
                "this data. Give more of it, or choose another --objective."
            )
        if epochs:
            config = config.model_copy(update={"epochs": epochs, "max_steps": None})
        updates = batch_sampler.plan(train, config, stage.share, processes, number)
        assert config.learning_rate is not None
        return StagePlan(train, valid, updates, config.learning_rate * stage.learning_rate)

    def learner(self, stage: Stage, setup: Setup) -> Learner:
        torch.manual_seed(self.config.seed)
        objective = stage.build(setup)
        # Other objectives compare two passes, whose small differences the rounding could drown.
        if isinstance(objective, Mle) and self.factory.trains_in_int8:
            train_in_int8(setup.backbone.model)
        return Learner(setup.backbone, objective, dtype_of(self.config.precision))

    def _replying(self, weights: Path | None) -> Backbone:
        """A model that will not train, and so may reply in 8 bits as the exported one will."""
        backbone = self.backbone(weights).to(PartialState().device)
        if self.config.precision == "auto" and int8_pays(backbone.model.config):
            try_int8(backbone.model)
        return backbone

    def _take(self, step: str) -> None:
        """A second step of the same name would find the first one's result, and do nothing."""
        if step in self._steps:
            raise InputError(f"A run has one {step}, and {self.config.objective} asks for two.")
        self._steps.add(step)

    def _number(self, stage: str) -> int:
        """Each stage shuffles by a seed of its own."""
        return self._stage_numbers.setdefault(stage, len(self._stage_numbers))

    def _queries(self, share: float, number: int) -> list[Query]:
        """The prompts that people answered in words alone, in the order of training."""
        examples, processes = self.data.train.examples, PartialState().num_processes
        places = batch_sampler.replies_within(examples, self.config, share, processes, number)
        pairs = (self.data.pairs[place] for place in places)
        spoken = (pair for pair in pairs if not pair.message.tool_calls)
        return [Query(pair.prompt, Message("assistant", pair.reply)) for pair in spoken]

    def _find(
        self, find: PairFinder, setup: Setup, queries: Sequence[Query], number: int
    ) -> list[Preference]:
        device = PartialState().device
        setup.backbone.to(device)
        torch.manual_seed(self.config.seed + number)
        with computing_in(dtype_of(self.config.precision), device):
            return map_across_processes(partial(find, setup), queries)

    def _trial(self, memory: Memory) -> MemoryTrial:
        valid, renderer = self.data.valid.conversations, self.factory.renderer
        replies = len(self.data.pairs)
        return MemoryTrial(memory, replies, valid, self._replying, renderer, self.decoding)

    def _selection(self) -> ModelSelection:
        renderer = self.factory.renderer
        return ModelSelection(self.folder, self.data, renderer, self.decoding, self.backbone)

    def _train(
        self, stage: Stage, learner: Learner, plan: StagePlan, checkpoints: Checkpoints
    ) -> None:
        total = len(plan.updates)
        figure, earliest_share = stage.selects_by, stage.selects_after
        best = BestCheckpoint(figure, earliest_share * total, self.config.patience)
        per_pass = median(map(len, plan.updates)) / self.config.accumulation
        if advice := learner.objective.advice(per_pass):
            note(advice)

        step = checkpoints.latest()
        log = [] if step is None else checkpoints.log_at(step)
        if step != total and not best.has_stalled(log):
            if step is not None:
                note(f"Resuming {stage.name} after update {step:,} of {total:,}.")
            log = self._update(stage, learner, plan, checkpoints, best)
        kept = best.step(log)
        if kept is None:
            raise InputError(
                f"The {stage.name} stage selects its checkpoint by {figure!r}, which its objective "
                "never reports. Add that metric to its Outcome."
            )
        stalled = "Validation stopped improving. " if best.has_stalled(log) else ""
        why = "the last" if stage.selects_after >= 1 else f"the best by {figure}"
        note(f"{stalled}Keeping {stage.name} update {kept:,}, {why}.")
        PartialState().wait_for_everyone()
        if PartialState().is_main_process:
            self.folder.write_log(stage.name, log)
            # TensorBoard writes beside the checkpoints, which are about to go.
            for events in checkpoints.folder.glob("runs/*"):
                events.rename(self.folder.logs / f"{stage.name}-{events.name}")
            checkpoints.finish(kept)
        PartialState().wait_for_everyone()

    def _update(
        self,
        stage: Stage,
        learner: Learner,
        plan: StagePlan,
        checkpoints: Checkpoints,
        best: BestCheckpoint,
    ) -> list[dict[str, Any]]:
        """Train from the latest checkpoint to the stage's end, and return its log."""
        step, stop = checkpoints.latest(), StopOnSignal()
        checkpointer = Checkpointer(checkpoints, best, partial(self.folder.write_log, stage.name))
        callbacks: list[TrainerCallback] = [
            SeedEachStep(),
            ProgressReporter(stage.name),
            checkpointer,
            stop,
        ]
        trainer = StageTrainer(learner, plan, self.config, checkpoints.folder, callbacks)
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
