"""The `transformers` Trainer, following our plan of updates and our objectives' figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any, cast

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from wellspoken.errors import TrainingStopped
from wellspoken.models.hardware import best_device
from wellspoken.models.memory import resident_memory, trim_heap
from wellspoken.rendering.batch import Batch, collate
from wellspoken.rendering.examples import Example
from wellspoken.runs.weights import load_part
from wellspoken.terminal import track
from wellspoken.training import defaults
from wellspoken.training.batch_sampler import Update, split, validation_batches
from wellspoken.training.checkpoints import WEIGHTS
from wellspoken.training.config import TrainConfig
from wellspoken.training.learner import Learner, learnt_part, restore_model
from wellspoken.training.objective import NLL, Progress
from wellspoken.training.optimizer import make_optimizer

_GROWTH_ALLOWED = 1.05


@dataclass(frozen=True)
class StagePlan:
    """One stage's data and pace."""

    train: Sequence[Example]
    valid: Sequence[Example]
    updates: list[Update]
    learning_rate: float


class StageTrainer(Trainer):
    """To the Trainer the whole stage is one epoch, in the order of the plan."""

    def __init__(
        self,
        learner: Learner,
        plan: StagePlan,
        config: TrainConfig,
        folder: Path,
        callbacks: Sequence[TrainerCallback] = (),
    ) -> None:
        self.learner, self.plan, self.config = learner, plan, config
        super().__init__(
            model=learner,
            args=_arguments(
                config, plan, folder, any(True for _ in learner.objective.parameters())
            ),
            train_dataset=cast(Any, plan.train),
            eval_dataset=cast(Any, plan.valid),
            callbacks=list(callbacks),
        )
        self.remove_callback(PrinterCallback)
        if self.args.use_cpu:
            self.add_callback(KeepMemoryLevel())

    def get_train_dataloader(self) -> DataLoader:
        place = self.config.accumulation, self.args.world_size, self.args.process_index
        passes = [part for update in self.plan.updates for part in split(update, *place)]
        return DataLoader(cast(Any, self.plan.train), batch_sampler=passes, collate_fn=_inputs)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            groups = self.learner.parameter_groups(self.config.weight_decay)
            self.optimizer = make_optimizer(groups, self.plan.learning_rate, self.config)
        return self.optimizer

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], *_: Any, **__: Any) -> Tensor:
        """The batch's share of the update's loss per reply token."""
        step = self.state.global_step
        total = model(inputs["batch"], self._progress(step))["loss"]
        tokens = sum(self.plan.train[index].reply_tokens for index in self.plan.updates[step])
        # The Trainer averages over passes and processes, where we need their sum.
        return total * (self.config.accumulation * self.args.world_size / tokens)

    def log(self, logs: dict[str, float], *rest: Any, **options: Any) -> None:
        """The mean loss is looked at here, since a look at each step would hold a GPU back."""
        self._require_finite("The loss", logs.get("loss", 0.0))
        super().log(logs, *rest, **options)

    @torch.no_grad()
    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        """Every process validates on all examples, so all reach the same decisions."""
        model, progress = self.model_wrapped.eval(), self._progress(self.state.global_step)
        sums: dict[str, Any] = defaultdict(float)
        counts: dict[str, Any] = defaultdict(int)
        for indices in track(validation_batches(self.plan.valid, self.config), "Validating"):
            batch = collate([self.plan.valid[index] for index in indices])
            for name, (total, count) in model(batch, progress)["metrics"].items():
                sums[name] += total
                counts[name] += count
        means = {name: float(sums[name] / counts[name]) for name in sums if counts[name]}
        self._require_finite("The validation loss", sum(means.values()))
        figures = {NLL: means[NLL]} | self.learner.objective.summarise(means)
        metrics = {f"eval_{name}": value for name, value in figures.items()}
        self.log(dict(metrics))
        self.control = self.callback_handler.on_evaluate(
            self.args, self.state, self.control, metrics
        )
        return metrics

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        state = self.accelerator.get_state_dict(self.model)
        if self.args.should_save:
            state = learnt_part(self.learner, state)
            self._require_finite("A weight", sum(float(w.sum()) for w in state.values()))
            folder = Path(output_dir or str(self.args.output_dir))
            folder.mkdir(parents=True, exist_ok=True)
            save_file(state, folder / WEIGHTS, {"format": "pt"})

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        if self.is_fsdp_enabled:
            super()._load_from_checkpoint(resume_from_checkpoint, model)
            return
        file = Path(resume_from_checkpoint, WEIGHTS)
        restore_model(self.learner.backbone.model, file)
        self.learner.objective.load_state_dict(load_part(file, "objective"))

    def _progress(self, step: int) -> Progress:
        return Progress(step, len(self.plan.updates))

    def _require_finite(self, what: str, value: float) -> None:
        if not isfinite(value):
            raise TrainingStopped(
                f"{what} is not finite after {self.state.global_step} updates. Checkpoints saved "
                f"before then are kept in {self.args.output_dir}. Train again with a lower "
                "--learning-rate, or with --precision float32."
            )


class KeepMemoryLevel(TrainerCallback):
    """Gives back the heap's gaps once they have grown. Doing so at every update would be slow."""

    def __init__(self) -> None:
        self.needed, self.was_trimmed = 0, True

    def on_step_end(self, *_: Any, **__: Any) -> None:
        held = resident_memory()
        if self.was_trimmed:  # So it holds only what this update has touched.
            self.needed = max(self.needed, held)
        self.was_trimmed = held > _GROWTH_ALLOWED * self.needed
        if self.was_trimmed:
            trim_heap()


def _inputs(examples: list[Example]) -> dict[str, Batch]:
    return {"batch": collate(examples)}


def _arguments(
    config: TrainConfig, plan: StagePlan, folder: Path, has_heads: bool
) -> TrainingArguments:
    updates = len(plan.updates)
    every = defaults.save_steps(config, updates)
    arguments = TrainingArguments(
        output_dir=str(folder),
        max_steps=updates,
        learning_rate=plan.learning_rate,
        warmup_steps=defaults.warmup_steps(config, updates),
        gradient_accumulation_steps=config.accumulation,
        eval_strategy="steps",
        eval_steps=every,
        save_steps=every,
        logging_steps=min(every, 10),
        logging_nan_inf_filter=False,
        seed=config.seed,
        fp16=config.precision == "float16",  # For its loss scaling.
        report_to=config.report_to or "none",
        run_name=f"{folder.parent.parent.name}-{folder.name}",
        disable_tqdm=True,
        use_cpu=best_device().type == "cpu",
        ddp_find_unused_parameters=has_heads,  # Some heads rest during the warm-up.
        ddp_broadcast_buffers=False,
    )
    # Several GPUs are used through a launcher; DataParallel cannot split our batches.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments
