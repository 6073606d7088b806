"""Vectors from a sentence-transformer."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers.utils import logging

from wellspoken.attributes.vectors.cache import VectorCache
from wellspoken.errors import InputError
from wellspoken.terminal import progress_bar

_TEXTS_AT_ONCE = 1024


class SentenceEncoder:
    """Unit vectors, computed once for each distinct text and then kept on disk."""

    def __init__(self, name: str) -> None:
        logging.disable_progress_bar()
        try:
            self._model = SentenceTransformer(name)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"Cannot load the vectors {name!r} ({cause}). Give a sentence-transformer's name "
                "or folder, or a GloVe text file."
            ) from error
        self._width = len(self._encode(["width"])[0])
        self._cache = VectorCache(_fingerprint(self._model))

    def embed_words(self, words: Sequence[str]) -> np.ndarray:
        return self.embed_sentences(words, {})

    def gather(self, utterances: Sequence[str]) -> dict[str, Any]:
        return {}

    def embed_sentences(self, texts: Sequence[str], statistics: dict[str, Any]) -> np.ndarray:
        distinct = [text for text in dict.fromkeys(texts) if text.strip()]
        found = self._cache.read(distinct)
        # Texts of like length share a batch, so that little of it is padding.
        missing = sorted((text for text in distinct if text not in found), key=len)
        with progress_bar("Embedding", len(missing), "texts") as bar:
            for start in range(0, len(missing), _TEXTS_AT_ONCE):
                chunk = missing[start : start + _TEXTS_AT_ONCE]
                found |= self._cache.write(chunk, self._encode(chunk))
                bar.update(len(chunk))
        embedded = np.zeros((len(texts), self._width), np.float32)
        for row, text in enumerate(texts):
            embedded[row] = found.get(text, 0)
        return embedded

    def _encode(self, texts: list[str]) -> np.ndarray:
        batch_size = 32 if self._model.device.type == "cpu" else 256
        return np.asarray(
            self._model.encode(
                texts, batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False
            )
        )


def _fingerprint(model: SentenceTransformer) -> str:
    """Identifies a model by what it is: a name or a folder can come to hold other weights."""
    digest = sha256(f"{model} {model.max_seq_length}".encode())
    for weights in model.state_dict().values():
        digest.update(weights.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:32]
