"""One stage's checkpoints. Only those marked whole are ever trusted."""

import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wellspoken.errors import InputError
from wellspoken.models.integrity import is_intact

WEIGHTS = "model.safetensors"

_WHOLE = "whole"


@dataclass(frozen=True)
class BestCheckpoint:
    """Which validation wins, and when to give up. All follows from the log, so it resumes."""

    metric: str
    earliest_step: float
    patience: int | None

    def step(self, log: Sequence[dict[str, Any]]) -> int | None:
        candidates = self._candidates(log)
        return min(candidates, key=candidates.__getitem__, default=None)

    def has_stalled(self, log: Sequence[dict[str, Any]]) -> bool:
        best = self.step(log)
        if self.patience is None or best is None:
            return False
        return sum(step > best for step in self._candidates(log)) >= self.patience

    def _candidates(self, log: Sequence[dict[str, Any]]) -> dict[int, float]:
        key = f"eval_{self.metric}"
        return {e["step"]: e[key] for e in log if key in e and e["step"] >= self.earliest_step}


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # The best weights, once the stage is over.
        self.result = folder.with_name(f"{folder.name}.safetensors")

    def at(self, step: int) -> Path:
        return self.folder / f"checkpoint-{step}"

    def latest(self) -> int | None:
        marks = self.folder.glob(f"checkpoint-*/{_WHOLE}")
        return max((int(mark.parent.name.split("-")[1]) for mark in marks), default=None)

    def verify(self) -> None:
        """Refuse what was whole when it was saved, and has been cut short or removed since."""
        files = [self.result] if self.result.exists() else []
        for mark in () if files else self.folder.glob(f"checkpoint-*/{_WHOLE}"):
            optimizer = next(mark.parent.glob("optimizer*"), mark.with_name("optimizer.pt"))
            files += [
                optimizer,
                *map(mark.with_name, (WEIGHTS, "scheduler.pt", "trainer_state.json")),
            ]
            files += mark.parent.glob("rng_state*")
        for file in files:
            if not is_intact(file):
                spoilt = self.result if file == self.result else self.folder
                raise InputError(
                    f"{file} is damaged or missing. Restore it, or delete {spoilt} to train that "
                    "stage again from its start."
                )

    def log_at(self, step: int) -> list[dict[str, Any]]:
        return json.loads((self.at(step) / "trainer_state.json").read_bytes())["log_history"]

    def mark_whole(self, step: int) -> None:
        for file in filter(Path.is_file, self.at(step).rglob("*")):
            with file.open("ab") as opened:
                os.fsync(opened.fileno())
        (self.at(step) / _WHOLE).touch()

    def keep_only(self, *steps: int | None) -> None:
        kept = {self.at(step) for step in steps if step is not None}
        for folder in set(self.folder.glob("checkpoint-*")) - kept:
            (folder / _WHOLE).unlink(missing_ok=True)
            shutil.rmtree(folder)

    def finish(self, best: int) -> None:
        (self.at(best) / WEIGHTS).replace(self.result)
        shutil.rmtree(self.folder)
