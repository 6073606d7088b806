"""Word and sentence vectors, from a sentence-transformer or a GloVe text file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from wellspoken.errors import InputError
from wellspoken.text.vectors.glove import Glove


class Vectors(Protocol):
    def embed_words(self, words: Sequence[str]) -> np.ndarray:
        """A row for each word; zeros for a word that has no vector."""

    def gather(self, utterances: Sequence[str]) -> dict[str, Any]:
        """What `embed_sentences` needs to know of the training text, as plain JSON."""

    def embed_sentences(self, texts: Sequence[str], statistics: dict[str, Any]) -> np.ndarray:
        """A row for each text; zeros for a text that has no vector."""


def load_vectors(name: str | Path) -> Vectors:
    """Load a sentence-transformer by name or folder, or a GloVe text file."""
    path = Path(name)
    if path.is_file():
        return Glove(path)
    if path.suffix in {".txt", ".vec"}:
        raise InputError(f"{name}: no such file of word vectors. Check the path.")

    from wellspoken.text.vectors.encoder import SentenceEncoder  # Imports torch.

    return SentenceEncoder(str(name))


def cosines(
    vectors: Vectors, statistics: dict[str, Any], first: Sequence[str], second: Sequence[str]
) -> np.ndarray:
    """The cosine of each text in `first` with its partner in `second`; 0 if one has no vector."""
    rows = {text: row for row, text in enumerate(dict.fromkeys([*first, *second]))}
    embedded = vectors.embed_sentences(list(rows), statistics).astype(np.float64)
    embedded /= np.linalg.norm(embedded, axis=1, keepdims=True).clip(min=1e-12)
    left, right = (embedded[[rows[text] for text in side]] for side in (first, second))
    return np.einsum("ij,ij->i", left, right)
