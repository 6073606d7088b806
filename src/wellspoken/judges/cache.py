"""What a judge learns from a corpus: a bounded sample goes in, and the result is kept on disk."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from wellspoken.atomic import atomic_write, private_folder
from wellspoken.cache import cache_folder
from wellspoken.data import Conversation
from wellspoken.errors import InputError
from wellspoken.terminal import note

_LONGEST_CHAT = 200  # Messages. An export of a chat app can be one endless conversation.
_LONGEST_MESSAGE = 4000  # Characters.
_CHARACTERS_A_WORD = 5  # Counting spaces would not do for Chinese.
_LEAST_WORDS_A_MESSAGE = 8  # A short message still costs something to read.

_VERSION = 5  # Raise it whenever learning changes, so that older files are left unread.

Model = TypeVar("Model", bound=BaseModel)
Arrays = dict[str, np.ndarray]


def sample_chats(conversations: Sequence[Conversation], words: int) -> list[Conversation]:
    """About `words` words of chats, drawn at random. A smaller sample opens a larger one."""
    pieces = [
        (chat, start)
        for chat in conversations
        for start in range(0, len(chat.turns), _LONGEST_CHAT)
    ]
    random.Random(0).shuffle(pieces)
    sample = []
    for chat, start in pieces:
        if words <= 0:
            break
        turns = tuple(
            replace(message, content=message.content[:_LONGEST_MESSAGE])
            for message in chat.turns[start : start + _LONGEST_CHAT]
        )
        sample.append(replace(chat, turns=turns))
        words -= sum(
            max(_LEAST_WORDS_A_MESSAGE, len(m.content) // _CHARACTERS_A_WORD) for m in turns
        )
    return sample


def cached(what: str, chats: Sequence[Conversation], learn: Callable[[], Arrays]) -> Arrays:
    """What `learn` makes of `chats`. It runs only if no sound file holds that already."""
    digest = sha256(f"{_VERSION} {what}".encode())
    for chat in chats:
        said = replace(chat, id=None, fields={})
        digest.update(json.dumps(said.as_record(), sort_keys=True).encode())
    path = cache_folder() / "judge" / f"{digest.hexdigest()[:32]}.safetensors"
    try:
        return load_file(path)
    except (OSError, SafetensorError):
        arrays = {name: np.ascontiguousarray(array) for name, array in learn().items()}
    try:
        private_folder(path.parent)
        with atomic_write(path) as draft:
            save_file(arrays, draft)
    except (OSError, InputError, SafetensorError):
        note(
            f"Cannot write to {path.parent}, so the judge will have to learn again next time. "
            "Set WELLSPOKEN_CACHE to a writable folder."
        )
    return arrays


def cached_model(
    kind: type[Model], chats: Sequence[Conversation], learn: Callable[[], Model]
) -> Model:
    """`cached`, for what is no arrays."""

    def as_bytes() -> Arrays:
        return {"json": np.frombuffer(learn().model_dump_json().encode(), np.uint8)}

    return kind.model_validate_json(cached(kind.__name__, chats, as_bytes)["json"].tobytes())


def fingerprint(model: Any) -> str:
    """Identifies a model by the first bytes of each weight, which training or a cast would move."""
    import torch  # The rules alone do without it.

    openings = (each.detach().flatten()[:4096].view(torch.uint8) for each in model.parameters())
    return sha256(b"".join(each.cpu().numpy().tobytes() for each in openings)).hexdigest()[:32]
