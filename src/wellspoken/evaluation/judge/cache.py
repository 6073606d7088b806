"""Keeps what the judge has learnt from a corpus, under a digest of that corpus."""

import json
from collections.abc import Callable, Sequence
from hashlib import sha256

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from wellspoken.atomic import atomic_write, private_folder
from wellspoken.cache import cache_folder
from wellspoken.data import Conversation
from wellspoken.errors import InputError
from wellspoken.terminal import note

_VERSION = 2  # Raise it whenever learning changes, so that older files are left unread.

Arrays = dict[str, np.ndarray]


def cached(what: str, chats: Sequence[Conversation], learn: Callable[[], Arrays]) -> Arrays:
    """What `learn` makes of `chats`. It runs only if no sound file holds that already."""
    digest = sha256(f"{_VERSION} {what}".encode())
    for chat in chats:
        digest.update(json.dumps(chat.as_record(), sort_keys=True).encode())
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
