"""Where a run keeps its things. Each file appears whole or not at all. Does not import torch."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from hashlib import blake2b
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wellspoken.data import Conversation, Message, json_lines, write_json_lines
from wellspoken.errors import InputError

FORMAT_VERSION = 1

# These change neither the batches nor the weights.
_FREE_ON_RESUME = {"report_to", "gradient_checkpointing"}


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.recipe = self.path / "recipe.toml"
        self.data = self.path / "data.json"
        self.conversations = self.path / "conversations.jsonl"
        self.checkpoints = self.path / "checkpoints"
        self.logs = self.path / "logs"
        self.heads = self.path / "heads.safetensors"
        self.backward = self.path / "backward"
        self.model = self.path / "model"

    @property
    def is_started(self) -> bool:
        return self.data.is_file()

    @property
    def is_finished(self) -> bool:
        return self.is_started and self.model.is_dir()

    def check_usable(self, resume: bool) -> None:
        if self.is_started and not resume:
            raise InputError(
                f"{self.path} already holds a run. Choose another --out, or continue this one "
                "with --resume."
            )
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file. Give --out a new or empty folder.")
        others = {file.name for file in self.path.glob("*")} - {".lock", "data.json.partial"}
        if others and not self.is_started:
            raise InputError(f"{self.path} holds other files. Give --out a new or empty folder.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another process is training in {self.path}. Stop it first."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from error
        with lock:
            yield

    def begin(self, recipe: str, facts: Mapping[str, Any], train: Sequence[Conversation]) -> None:
        """Record the run. `facts` are what a resumed run must share with this one."""
        if not self.is_started:
            write_whole(
                self.data, json.dumps({"format_version": FORMAT_VERSION, **facts}, indent=2)
            )
        write_whole(self.recipe, recipe)
        if not self.conversations.exists():
            write_json_lines(map(asdict, train), self.conversations)

    def check_same(self, recipe: Mapping[str, Any], facts: Mapping[str, Any]) -> None:
        """Refuse to resume with anything that would make it another run."""
        if not self.is_started:
            return
        before, now = self.facts(), dict(facts)
        if self.recipe.exists():
            before |= _flat(tomllib.loads(self.recipe.read_text(encoding="utf-8")))
            now |= _flat(recipe)
        differences = [
            f"{key} was {before.get(key, 'not set')} and is now {value}"
            for key, value in now.items()
            if key not in _FREE_ON_RESUME and before.get(key) != value
        ]
        if differences:
            raise InputError(
                f"Cannot resume {self.path}: {'; '.join(differences[:4])}. Give the same data and "
                f"--config {self.recipe}, or choose another --out.".replace("now None", "not set")
            )

    def objective(self) -> tuple[str, dict[str, Any]]:
        """The run's objective and its settings; none for a folder that holds no run."""
        if not self.is_started:
            return "", {}
        recipe = tomllib.loads(self.recipe.read_text(encoding="utf-8"))
        return recipe["objective"], recipe["settings"]

    def facts(self) -> dict[str, Any]:
        try:
            facts = json.loads(self.data.read_bytes())
            version = facts.pop("format_version")
        except (ValueError, KeyError) as error:
            raise InputError(f"{self.data} is damaged ({error}). Restore it.") from error
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {version}, and this wellspoken reads up to "
                f"{FORMAT_VERSION}. Upgrade wellspoken."
            )
        return facts

    def write_log(self, stage: str, log: Sequence[Mapping[str, Any]]) -> None:
        self.logs.mkdir(exist_ok=True)
        write_json_lines(log, self.logs / f"{stage}.jsonl")


def model_location(run: str | Path) -> str:
    """The model of a run folder. Anything else is taken for a model's own name or folder."""
    folder = RunFolder(run)
    if not folder.is_started:
        return str(folder.path.resolve() if folder.path.is_dir() else run)
    folder.facts()
    if not folder.is_finished:
        raise InputError(f"The run in {run} has not finished. Repeat its command with --resume.")
    return str(folder.model.resolve())


def training_conversations(run: str | Path) -> list[Conversation] | None:
    """What a run trained on; None for a plain model."""
    folder = RunFolder(run)
    if not folder.is_started:
        return None
    return [
        Conversation(
            tuple(Message(**t | {"tool_calls": tuple(t["tool_calls"])}) for t in record["turns"]),
            record["both_sides"],
        )
        for _, record in json_lines(folder.conversations)
    ]


def describe(conversations: Sequence[Conversation]) -> str:
    """A line that differs whenever the conversations do."""
    digest = blake2b(digest_size=8)
    for conversation in conversations:
        messages = [turn.as_dict() for turn in conversation.turns]
        digest.update(json.dumps([conversation.both_sides, messages]).encode())
    return f"{len(conversations):,} conversations with checksum {digest.hexdigest()}"


def write_whole(file: Path, text: str) -> None:
    partial = file.with_name(f"{file.name}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(file)


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
