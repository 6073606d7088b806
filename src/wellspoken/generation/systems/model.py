"""A run, a model's folder or a Hugging Face model, as a System."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from wellspoken.choices import ReplyPrecision
from wellspoken.data import Conversation, Message, Prompt
from wellspoken.data.characters import as_character, character_asked
from wellspoken.data.names import name_key
from wellspoken.data.system_text import opened_by
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.generation.systems.base import ServerOptions, System
from wellspoken.runs.folder import CAST, RunFolder, model_location

if TYPE_CHECKING:
    from wellspoken.generation.run_decoder import RunDecoder


class ChatModel(System):
    """Unless it is opened, its weights are in memory only while it replies."""

    def __init__(self, location: str | Path, server: ServerOptions | None = None) -> None:
        from wellspoken.models.loading import load_config  # Imports torch.

        super().__init__(location)
        load_config(model_location(location))  # So that a mistake shows before any long work.
        self.precision: ReplyPrecision = (server or ServerOptions()).precision
        self._run = RunFolder(location)
        self._opened: RunDecoder | None = None

    @classmethod
    def handles(cls, location: str) -> bool:
        return True

    @property
    def identity(self) -> str:
        location = model_location(self.location)
        files = sorted([*Path(location).glob("*"), *self._run.memory.glob("*")])
        precision = "" if self.precision == "float32" else f" {self.precision}"
        return f"{location} {[file.stat().st_mtime_ns for file in files]}{precision}"

    def open(self) -> None:
        self._opened = self._decoder()
        _ = self._opened.sampler  # Loads the weights.

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        return self._decoder().complete(list(map(self.as_trained, prompts)), decoding)

    def complete_gradually(self, prompt: Prompt, decoding: Decoding) -> Iterator[Completion]:
        return self._decoder().stream(self.as_trained(prompt), decoding)

    def answer(self, queries: Sequence[Query], decoding: Decoding) -> list[Reply]:
        # A judge needs to see the whole prompt. In a cast, it is for whoever gave the reference.
        whole = [q._replace(prompt=self.as_trained(q.prompt, q.reference.name)) for q in queries]
        return super().answer(whole, decoding)

    def as_trained(self, prompt: Prompt, *speakers: str | None) -> Prompt:
        """With the run's system text before the caller's.

        Unless the prompt asks for one of the cast, the first of `speakers` who is in it replies.
        """
        messages, tools = prompt
        if self._system_text:
            messages = opened_by(self._system_text, messages)
        members = {name_key(name): name for name in self.cast}
        speaker = next(filter(None, (members.get(name_key(s or "")) for s in speakers)), None)
        if speaker and character_asked(messages) not in self.cast:
            messages = as_character(speaker, messages)
        return Prompt(messages, tools)

    @cached_property
    def cast(self) -> list[str]:
        return (self._run.facts().get(CAST) if self._run.is_started else None) or []

    def in_character(self, name: str, messages: Sequence[Message]) -> tuple[Message, ...]:
        return as_character(name, self.as_trained(Prompt(tuple(messages))).messages)

    def training_conversations(self) -> list[Conversation]:
        return self._run.training_conversations()

    def _decoder(self) -> "RunDecoder":
        from wellspoken.generation.run_decoder import open_decoder

        return self._opened or open_decoder(self.location, self.precision)

    @cached_property
    def _system_text(self) -> str | None:
        return self._run.stored_recipe().get("system")
