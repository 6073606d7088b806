"""Sentence vectors on disk."""

from collections.abc import Sequence

import numpy as np

from wellspoken.cache import DiskCache


class VectorCache:
    """One model's unit vectors, at half precision, under a hash of their text."""

    def __init__(self, model_fingerprint: str) -> None:
        self._disk = DiskCache("vectors", model_fingerprint)

    def read(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """The vectors of those `texts` that are stored."""
        return {text: np.frombuffer(raw, "<f2") for text, raw in self._disk.read(texts).items()}

    def write(self, texts: Sequence[str], vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Store the vectors and return them as stored, so that a first run equals a second."""
        stored = dict(zip(texts, vectors.astype("<f2"), strict=True))
        self._disk.write({text: vector.tobytes() for text, vector in stored.items()})
        return stored
