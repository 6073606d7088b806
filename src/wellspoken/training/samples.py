"""Replies to a fixed sample of validation prompts, so that a run reads what it writes."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

import torch
from transformers import TrainerCallback, TrainerState, TrainingArguments

from wellspoken.atomic import private_folder
from wellspoken.data import Conversation, Prompt
from wellspoken.generation.engine import Sampler
from wellspoken.generation.options import Decoding
from wellspoken.generation.queries import distinct_queries
from wellspoken.generation.replies_file import read_replies, write_replies
from wellspoken.generation.reply import Completion, Reply
from wellspoken.generation.run_decoder import open_decoder
from wellspoken.rendering.renderer import Renderer
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import note
from wellspoken.training.health import health_warnings
from wellspoken.training.learner import Learner

FINAL = "final"

_SHARE_OF_TIME = 0.1  # Validations may use half of it, and the exported model the rest.
_GRACE_SECONDS = 1.0  # So that the shortest runs have replies too.
_FEWEST, _FEWEST_AT_THE_END, _MOST = 4, 8, 64
_MOST_TOKENS = 48  # The longest reply decides the time, and a loop shows well before this.


class TimeBudget:
    """Says how many prompts there is time for, from how long the last ones took."""

    def __init__(self, clock: Callable[[], float] = perf_counter) -> None:
        self.clock, self.started = clock, clock()
        self.spent = 0.0
        self.seconds_per_prompt: float | None = None

    @property
    def elapsed(self) -> float:
        return self.clock() - self.started

    def affordable(self, share: float, grace: float = 0.0) -> int | None:
        """How many fit within `share` of the time so far; None before any were timed."""
        if self.seconds_per_prompt is None:
            return None
        left = share * self.elapsed + grace - self.spent
        return int(left / self.seconds_per_prompt)

    def spend(self, since: float, prompts: int) -> None:
        seconds = self.clock() - since
        self.spent += seconds
        self.seconds_per_prompt = max(seconds, 1e-6) / prompts


class SampleWriter:
    """Each file answers the first prompts of one fixed order, as many as there is time for."""

    def __init__(
        self,
        folder: RunFolder,
        valid: Sequence[Conversation],
        renderer: Renderer,
        max_new_tokens: int,
        budget: TimeBudget,
    ) -> None:
        self.folder, self.renderer, self.budget = folder, renderer, budget
        self.decoding = Decoding(max_new_tokens=min(max_new_tokens, _MOST_TOKENS))
        self.queries = distinct_queries(valid, _MOST)

    def callback(self, stage: str, learner: Learner) -> TrainerCallback:
        return _OnValidation(lambda step: self.write_during(f"{stage}-{step}", learner))

    def write_during(self, name: str, learner: Learner) -> None:
        """Write the replies of the model in training, unless there is no time for even a few."""
        possible = self.budget.affordable(_SHARE_OF_TIME / 2, _GRACE_SECONDS)
        if possible is not None and possible < min(_FEWEST, len(self.queries)):
            return
        sampler = Sampler(learner.backbone.model, self.renderer)

        def complete(prompts: list[Prompt]) -> list[Completion]:
            with learner.objective.replying(learner.backbone):
                return sampler.complete(prompts, self.decoding)

        self._write(name, max(self.budget.affordable(_SHARE_OF_TIME / 2) or 0, _FEWEST), complete)

    def expected_seconds(self, others: float, first: float) -> float:
        """Of all its replies in a run whose `others` parts take so long, from the `first` ones'."""
        fewest = first * (1 + _FEWEST_AT_THE_END / _FEWEST)
        return max(fewest, min(_SHARE_OF_TIME * others, first * _MOST))

    def check_export(self) -> None:
        """Have the exported model reply, and say what is plainly wrong with its replies."""
        file = self.folder.samples / f"{FINAL}.jsonl"
        if not file.exists():
            count = max(self.budget.affordable(_SHARE_OF_TIME) or 0, _FEWEST_AT_THE_END)
            try:
                self._write(FINAL, count, self._ask_export)
            except torch.OutOfMemoryError:
                note("The exported model does not fit one device, so its replies were not checked.")
                return
        for warning in health_warnings(read_replies(file)):
            note(f"Warning: {warning}")
        seconds = f"{self.budget.spent:.1f} of {self.budget.elapsed:.1f} seconds"
        note(f"Its replies to validation prompts are in {file.parent} (written in {seconds}).")

    def _ask_export(self, prompts: list[Prompt]) -> list[Completion]:
        return open_decoder(self.folder.path, "auto").complete(prompts, self.decoding)

    def _write(
        self, name: str, count: int, complete: Callable[[list[Prompt]], list[Completion]]
    ) -> None:
        queries, since = self.queries[:count], self.budget.clock()
        completions = complete([query.prompt for query in queries])
        self.budget.spend(since, len(queries))
        private_folder(self.folder.samples)
        write_replies(map(Reply.of, queries, completions), self.folder.samples / f"{name}.jsonl")


class _OnValidation(TrainerCallback):
    def __init__(self, action: Callable[[int], None]) -> None:
        self.action = action

    def on_evaluate(self, args: TrainingArguments, state: TrainerState, *_: Any, **__: Any) -> None:
        if state.is_world_process_zero:
            self.action(state.global_step)
