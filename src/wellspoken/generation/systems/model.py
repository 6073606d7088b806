"""A run, a model's folder or a Hugging Face model, as a System."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wellspoken.data import Conversation, Message, Prompt
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.generation.systems.base import ServerOptions, System, SystemOptions
from wellspoken.runs.folder import RunFolder, model_location

if TYPE_CHECKING:
    from wellspoken.generation.run_decoder import RunDecoder
    from wellspoken.models.hardware import Precision


class ChatModel(System):
    """Unless it is opened, its weights are in memory only while it replies."""

    def __init__(self, location: str | Path, server: ServerOptions | None = None) -> None:
        from wellspoken.models.loading import load_config  # Imports torch.

        super().__init__(location)
        load_config(model_location(location))  # So that a mistake shows before any long work.
        self.precision: Precision = (
            server.precision if isinstance(server, SystemOptions) else "float32"
        )
        self._run = RunFolder(location)
        self._opened: RunDecoder | None = None

    @classmethod
    def handles(cls, location: str) -> bool:
        return True

    @property
    def identity(self) -> str:
        location = model_location(self.location)
        files = sorted(Path(location).glob("*"))
        precision = "" if self.precision == "float32" else f" {self.precision}"
        return f"{location} {[file.stat().st_mtime_ns for file in files]}{precision}"

    def open(self) -> None:
        self._opened = self._decoder()

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        return self._decoder().complete(prompts, decoding)

    def complete_gradually(self, prompt: Prompt, decoding: Decoding) -> Iterator[Completion]:
        return self._decoder().stream(prompt, decoding)

    def answer(self, queries: Sequence[Query], decoding: Decoding) -> list[Reply]:
        # The chat template would add the run's system text unseen, and a judge needs to see it.
        if text := self._run.stored_recipe().get("system"):
            queries = [_with_default_system(query, text) for query in queries]
        return super().answer(queries, decoding)

    def training_conversations(self) -> list[Conversation]:
        return self._run.training_conversations()

    def _decoder(self) -> "RunDecoder":
        from wellspoken.generation.run_decoder import RunDecoder

        return self._opened or RunDecoder(self.location, self.precision)


def _with_default_system(query: Query, text: str) -> Query:
    messages, tools = query.prompt
    if messages and messages[0].role == "system":
        return query
    return query._replace(prompt=Prompt((Message("system", text), *messages), tools))
