"""What every System is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wellspoken.data import Conversation, Message, Prompt
from wellspoken.data.characters import as_character
from wellspoken.data.formats.messages import prompt_of
from wellspoken.generation.options import Decoding, ServerOptions
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.terminal import note

Messages = str | Sequence[Mapping[str, Any]] | Mapping[str, Any]


class System(ABC):
    """Anything that replies. A new kind needs `handles`, `complete` and a line in `SYSTEMS`."""

    def __init__(self, location: str | Path, server: ServerOptions | None = None) -> None:
        self.location = str(location)

    @classmethod
    @abstractmethod
    def handles(cls, location: str) -> bool:
        """Whether what the user typed names a system of this kind."""

    @abstractmethod
    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        """A reply to each prompt."""

    def complete_gradually(self, prompt: Prompt, decoding: Decoding) -> Iterator[Completion]:
        """One reply as it grows. Only the last one's `cut_off` counts. Closing stops the work."""
        yield from self.complete([prompt], decoding)

    def answer(self, queries: Sequence[Query], decoding: Decoding) -> list[Reply]:
        """The replies to a test set, each beside the person's."""
        return self._replies(queries, self.complete([each.prompt for each in queries], decoding))

    def _replies(self, queries: Sequence[Query], completions: Sequence[Completion]) -> list[Reply]:
        if empty := [each for each in completions if not (each.text or each.declined)]:
            note(f"Empty answers from {self.location}, kept as empty replies: {len(empty):,}")
        if cut := sum(bool(each.cut_off) for each in empty):
            note(f"  Cut off while reasoning, so raise --max-new-tokens: {cut:,}")
        return list(map(Reply.of, queries, completions))

    @property
    def name(self) -> str:
        """A short name for tables."""
        return Path(self.location).name or self.location

    @property
    def identity(self) -> str:
        """Differs whenever its replies may, as far as we can tell. For the keys of a cache."""
        return self.location

    @property
    def is_remote(self) -> bool:
        """Whether its prompts leave this machine."""
        return False

    @property
    def cast(self) -> list[str]:
        """The characters that it is known to play."""
        return []

    def in_character(self, name: str, messages: Sequence[Message]) -> tuple[Message, ...]:
        """The messages that ask it to reply as `name`."""
        return as_character(name, messages)

    def training_conversations(self) -> list[Conversation]:
        """What it is known to have been trained on."""
        return []

    def open(self) -> None:  # noqa: B027
        """Get ready now, and stay so, where otherwise that is left until replies are asked for."""

    def finish(self) -> None:  # noqa: B027
        """The replies of `answer` have been put to use, and need no longer be kept."""

    def reply(self, messages: Messages, decoding: Decoding | None = None) -> str:
        """Answer a text, a list of messages, or a `{"messages": ..., "tools": ...}` record."""
        return self.complete([prompt_of(messages)], decoding or Decoding())[0].text

    def respond(self, messages: Messages, decoding: Decoding | None = None) -> dict[str, Any]:
        """As `reply`, but give the whole message, with any `tool_calls`."""
        return self.complete([prompt_of(messages)], decoding or Decoding())[0].message.as_dict()

    def stream(self, messages: Messages, decoding: Decoding | None = None) -> Iterator[str]:
        """As `reply`, but yield the text so far whenever it grows."""
        for completion in self.complete_gradually(prompt_of(messages), decoding or Decoding()):
            yield completion.text
