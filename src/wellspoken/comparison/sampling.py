"""The replies that people are asked to read, to judge them or to rate them."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from wellspoken.comparison.prompt_set import PromptSet, gather_prompts
from wellspoken.data import ReadOptions, Source
from wellspoken.data.system_text import read_system_text
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding, ServerOptions
from wellspoken.generation.queries import spread_order
from wellspoken.generation.systems import Location, kind_of
from wellspoken.generation.systems.model import ChatModel
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.runs.folder import RunFolder, model_location
from wellspoken.terminal import note


@dataclass(frozen=True)
class Sample:
    """What `systems` reply to `size` prompts of `data`, drawn with the decoding's seed."""

    systems: Sequence[str]
    data: Source | None
    size: int
    decoding: Decoding
    read_options: ReadOptions
    server: ServerOptions
    limit: int | None = None
    system: str | Path | None = None

    def prompts(self) -> PromptSet:
        """Prompts that a person answered in words: one of each conversation, then a second..."""
        found: list[Location] = [
            StoredReplies(each) if kind_of(each) is StoredReplies else each for each in self.systems
        ]
        # A file of `generate --sample` holds only the prompts that the same sample picks.
        sample = self.size if self.limit is None and any(map(self._is_sampled, found)) else None
        prompts = gather_prompts(
            found, self.data, self.limit, sample, self.system, self.read_options, self.server
        )
        queries = [query for query in prompts.queries if query.reference.is_spoken]
        if not queries:
            raise InputError("A tool call alone answers every prompt. Give data with replies.")
        random.Random(self.decoding.seed).shuffle(queries)
        chosen = [queries[row] for row in spread_order(queries)[: self.size]]
        note(f"Sampled {len(chosen):,} of {len(queries):,} prompts for people to read.")
        return replace(prompts, queries=chosen)

    def origin(self) -> dict[str, Any]:
        """What makes the replies. A replies file needs none of it, as its own can be compared."""
        asking = {"system": read_system_text(self.system), "model": self.server.model}
        models = list(map(_fingerprint, self.systems))
        return {"models": models, "options": asdict(self.decoding) | asking}

    def _is_sampled(self, system: Location) -> bool:
        if not isinstance(system, StoredReplies):
            return False
        conversations = {reply.conversation for reply in system.replies}
        return len(conversations) == len(system.replies) <= self.size


def _fingerprint(location: str) -> str | None:
    """A hash of a model's files and of any memory, if they are in a folder."""
    if kind_of(location) is not ChatModel or not Path(location).expanduser().is_dir():
        return None
    digest = sha256()
    folders = Path(model_location(location)), RunFolder(location).memory
    for path in (path for folder in folders for path in sorted(folder.glob("*"))):
        if path.is_file() and path.suffix != ".md" and not path.name.startswith("."):
            with path.open("rb") as file:
                digest.update(file_digest(file, "sha256").digest())
    return digest.hexdigest()
