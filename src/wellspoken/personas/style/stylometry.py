"""A line's stylometric features: counts of its words, character n-grams, lengths and shapes."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import pairwise
from math import log2

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.feature_extraction import FeatureHasher

from wellspoken.personas.network.encoders import tokens

_MAX_CHARACTERS = 600
_FAMILY_SIZE = 2**18
# Hashed, so that what is first met when enrolling a persona still counts.
_HASHER = FeatureHasher(_FAMILY_SIZE, input_type="string", alternate_sign=False, dtype=np.float32)
# Transcribers choose among these, and speakers do not.
_PLAIN = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "…": "..."})
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_SHAPES = [(r"[A-Z]?[a-z']+", "a"), (r"[A-Z]{2,}", "A"), (r"\d+", "0"), (r"a( a)+", "a a")]


class _Line:
    def __init__(self, text: str) -> None:
        self.text = text[:_MAX_CHARACTERS].translate(_PLAIN)
        self.words = tokens(self.text) or [""]
        self.sentences = _SENTENCE_END.split(self.text)


def _ngrams(text: str, size: int) -> set[str]:
    return {text[start : start + size] for start in range(max(len(text) - size, 0) + 1)}


def _character_ngrams(size: int, line: _Line) -> set[str]:
    return _ngrams(f" {line.text} ", size)


def _edges(line: _Line) -> set[str]:
    """The first and the last word, and each sentence's first."""
    openers = (word for sentence in line.sentences for word in tokens(sentence)[:1])
    return {f"^{line.words[0]}", f"{line.words[-1]}$", *openers}


def _length(line: _Line) -> list[str]:
    return [f"words {int(2 * log2(len(line.words)))}", f"sentences {min(len(line.sentences), 6)}"]


def _shape(line: _Line) -> set[str]:
    """Punctuation and capitals, with the words taken out."""
    shape = line.text
    for pattern, stand_in in _SHAPES:
        shape = re.sub(pattern, stand_in, shape)
    return _ngrams(shape, 4)


# Stored models depend on these, and on their order.
_FAMILIES: list[Callable[[_Line], Collection[str]]] = [
    lambda line: set(line.words),
    lambda line: set(map(" ".join, pairwise(["^", *line.words, "$"]))),
    *(partial(_character_ngrams, size) for size in range(1, 6)),
    _edges,
    _length,
    lambda line: [str(min(len(word), 12)) for word in line.words if word[:1].isalpha()],
    _shape,
]
FAMILIES = len(_FAMILIES)
FEATURES = FAMILIES * _FAMILY_SIZE


def count_features(texts: Iterable[str]) -> csr_matrix:
    """[texts, FEATURES]. A word or a character n-gram counts once in a line."""
    lines = list(map(_Line, texts))
    return hstack([_HASHER.transform(map(family, lines)) for family in _FAMILIES], "csr")


def term_columns(terms: Sequence[str]) -> np.ndarray:
    """The column of each word, or pair of words. They are the first two families."""
    families = np.array([" " in term for term in terms])
    return _HASHER.transform([term] for term in terms).indices + _FAMILY_SIZE * families


def family_of(features: np.ndarray) -> np.ndarray:
    return features // _FAMILY_SIZE


def family_totals(counts: csr_matrix) -> np.ndarray:
    """[rows, FAMILIES]: the counts, added up within each family of features."""
    entries = counts.data, family_of(counts.indices), counts.indptr
    return csr_matrix(entries, shape=(counts.shape[0], FAMILIES)).toarray()
