"""What happens around the Trainer's updates."""

import signal
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import reduce
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from wellspoken.terminal import note, progress_bar
from wellspoken.training.checkpoints import BestCheckpoint, Checkpoints

Arguments = TrainingArguments
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class SeedEachStep(TrainerCallback):
    """Dropout depends on the step alone, not on what ran before, so a resumed run repeats it."""

    def on_step_begin(self, args: Arguments, state: TrainerState, *_: Any, **__: Any) -> None:
        entropy = np.random.SeedSequence([args.seed, state.global_step, args.process_index])
        torch.manual_seed(int(entropy.generate_state(1)[0]))


class ProgressReporter(TrainerCallback):
    def __init__(self, stage: str) -> None:
        self.stage = stage

    def on_train_begin(self, args: Arguments, state: TrainerState, *_: Any, **__: Any) -> None:
        title = f"Training ({self.stage})"
        self.bar = progress_bar(title, state.max_steps, "updates", state.global_step)

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.bar.update()

    def on_log(self, *_: Any, **details: Any) -> None:
        if "loss" in details["logs"]:
            self.bar.set_postfix_str(f"loss {details['logs']['loss']:.3f}", refresh=False)

    def on_evaluate(self, args: Arguments, state: TrainerState, *_: Any, **details: Any) -> None:
        shown = (
            f"{name.removeprefix('eval_')} {value:.3f}"
            for name, value in details["metrics"].items()
            if name.startswith("eval_")
        )
        note(f"Validation, {self.stage} {state.global_step}/{state.max_steps}: {', '.join(shown)}")

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self.bar.close()


class Checkpointer(TrainerCallback):
    """Marks each checkpoint whole, keeps the latest and the best, and stops a stalled run."""

    def __init__(
        self,
        checkpoints: Checkpoints,
        best: BestCheckpoint,
        write_log: Callable[[list[dict[str, Any]]], None],
    ) -> None:
        self.checkpoints, self.best, self.write_log = checkpoints, best, write_log

    def on_step_end(
        self, args: Arguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        if state.global_step == state.max_steps:
            control.should_evaluate = control.should_save = True

    def on_save(
        self, args: Arguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        PartialState().wait_for_everyone()
        if state.is_world_process_zero:
            self.checkpoints.mark_whole(state.global_step)
            self.write_log(state.log_history)
            self.checkpoints.keep_only(state.global_step, self.best.step(state.log_history))
        if self.best.has_stalled(state.log_history):
            control.should_training_stop = True


class StopOnSignal(TrainerCallback):
    """Within its `with`, Ctrl-C or a request to terminate ends the update, saves, and stops."""

    def __init__(self) -> None:
        self.requested = self.stopped = False
        self.handlers: dict[int, Any] = {}

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self.handlers = {number: signal.signal(number, self._request) for number in _SIGNALS}

    def __exit__(self, *_: object) -> None:
        for number, handler in self.handlers.items():
            signal.signal(number, handler)

    def _request(self, *_: object) -> None:
        # A launcher passes the signal on, so several processes may each get it twice.
        if self.requested and PartialState().num_processes == 1:
            raise KeyboardInterrupt
        self.requested = True

    def on_step_end(
        self, args: Arguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        requests = int(self.requested)
        if args.world_size > 1:
            requests = int(reduce(torch.tensor(requests, device=args.device), "sum"))
        if requests:
            note("Saving a checkpoint before stopping.")
            self.stopped = control.should_save = control.should_training_stop = True
