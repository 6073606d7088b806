"""How far replies sound like the speaker whom they are meant to be from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wellspoken.data import Conversation, pairs_of
from wellspoken.errors import InputError
from wellspoken.personas.snippets import Snippet, lone_snippets
from wellspoken.personas.storage import load_model


class Character:
    """One persona of a model. Each reply is judged alone, as its context is not the replier's."""

    def __init__(self, folder: str | Path, name: str | None, chats: Sequence[Conversation]) -> None:
        """Without a `name`, the replies in `chats` must all be one speaker's."""
        self._model = load_model(Path(folder).expanduser())
        turns = (pair.conversation.turns[pair.index] for pair in pairs_of(chats))
        names = {name} if name else {(turn.name or turn.role).casefold() for turn in turns}
        if len(names) != 1:
            raise InputError(
                "--persona needs to know whose replies these are. Choose one speaker with "
                "--reply-as, or name the persona with --persona-label."
            )
        self._number = self._model.known(*names)

    def log_odds(self, texts: Sequence[str]) -> np.ndarray:
        """The log of how much likelier than chance each text makes the persona."""
        shares = self._probabilities(texts)[:, self._number]
        return np.log(shares.clip(min=1e-9) * len(self._model.labels))

    def is_recognised(self, texts: Sequence[str]) -> np.ndarray:
        said = np.array([bool(text.strip()) for text in texts])
        return said & (self._probabilities(texts).argmax(1) == self._number)

    def _probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self._model.probabilities([lone_snippets([text]) or [Snippet("")] for text in texts])
