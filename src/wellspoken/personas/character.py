"""How far replies sound like the speaker whom they are meant to be from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wellspoken.data import Conversation, Message, pairs_of
from wellspoken.data.characters import cast_of, character_asked
from wellspoken.errors import InputError
from wellspoken.personas.data.snippets import Snippet, lone_snippets
from wellspoken.personas.recognition import Recognition
from wellspoken.personas.storage import load_model

Prompts = Sequence[Sequence[Message]]

_MOST_LINES = 2000


class Character:
    """A speaker's persona, or a cast's. A reply is judged alone, as its context is not its own."""

    def __init__(self, folder: str | Path, name: str | None, chats: Sequence[Conversation]) -> None:
        """Without a `name`, the replies in `chats` must be one speaker's, or a cast's."""
        self._model = load_model(Path(folder).expanduser())
        self.cast = [] if name else cast_of(chats)
        speakers = {(p.message.name or p.message.role).casefold() for p in pairs_of(chats)}
        names = [name] if name else self.cast or list(speakers)
        if len(names) != 1 and not self.cast:
            raise InputError(
                "--persona needs to know whose replies these are. Choose the speakers with "
                "--reply-as, or name the persona with --persona-label."
            )
        self._numbers = {each: self._model.known(each) for each in names}

    def log_odds(self, texts: Sequence[str], prompts: Prompts | None = None) -> np.ndarray:
        """The log of how much likelier than chance each text makes its persona."""
        own = self._log_probs(texts)[np.arange(len(texts)), self._speakers(len(texts), prompts)]
        return own + np.log(len(self._model.labels))

    def likeness_to_each(self, texts: Sequence[str], cast: Sequence[str]) -> np.ndarray:
        """[cast, texts]: the nats by which a text favours each over the average persona."""
        logs = self._log_probs(texts)
        return logs[:, [self._number(name) for name in cast or [""]]].T - logs.mean(1)

    def recognition(self, texts: Sequence[str], prompts: Prompts) -> Recognition:
        return Recognition.of(self._log_probs(texts), np.array(self._speakers(len(texts), prompts)))

    def aim(self, chats: Sequence[Conversation]) -> float:
        """The script's own rate of recognition, from people's replies in `chats`.

        The persona model may have trained on these, so its rate for held-out lines is a ceiling.
        """
        pairs = pairs_of(chats)[:_MOST_LINES]
        found = self.recognition([pair.reply for pair in pairs], [pair.context for pair in pairs])
        ceilings = self._model.held_out_recognition
        own = [ceilings.get(self._model.labels[number], 1) for number in self._numbers.values()]
        return min(found.rate, float(np.mean(own)))

    def is_recognised(self, texts: Sequence[str], prompts: Prompts | None = None) -> np.ndarray:
        said = np.array([bool(text.strip()) for text in texts])
        return said & (self._log_probs(texts).argmax(1) == self._speakers(len(texts), prompts))

    def _number(self, name: str | None) -> int:
        return self._numbers.get(name or "", next(iter(self._numbers.values())))

    def _speakers(self, count: int, prompts: Prompts | None) -> list[int]:
        return [self._number(character_asked(each)) for each in prompts or [()] * count]

    def _log_probs(self, texts: Sequence[str]) -> np.ndarray:
        bags = [lone_snippets([text]) or [Snippet("")] for text in texts]
        return np.log(self._model.probabilities(bags).clip(min=1e-9))
