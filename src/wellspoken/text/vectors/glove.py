"""GloVe word vectors, and sentence vectors by smooth inverse frequency (Arora et al. 2017)."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wellspoken.errors import InputError
from wellspoken.terminal import track
from wellspoken.text.words import words as words_of

_SMOOTHING = 1e-4
_UTTERANCES_AT_ONCE = 4096


class Glove:
    """A text file with a word and its numbers on each line.

    Such files run to gigabytes and a corpus needs few of their words, so a line is parsed only
    when its word is asked for.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._places: dict[bytes, tuple[int, int]] = {}
        self._parsed: dict[str, np.ndarray] = {}
        self._width = 0
        offset = 0
        with path.open("rb") as file:
            for number, line in enumerate(track(file, "Indexing word vectors", "words"), 1):
                self._index(line, number, offset)
                offset += len(line)
        if not self._places:
            raise InputError(f"{path}: holds no word vectors. Give a GloVe text file.")

    def embed_words(self, words: Sequence[str]) -> np.ndarray:
        embedded = np.zeros((len(words), self._width), np.float32)
        for row, word in enumerate(words):
            if word not in self._parsed and word.encode() in self._places:
                self._parsed[word] = self._read(*self._places[word.encode()])
            embedded[row] = self._parsed.get(word, 0)
        return embedded

    def gather(self, utterances: Sequence[str]) -> dict[str, Any]:
        counts = Counter(word for utterance in utterances for word in words_of(utterance))
        total = counts.total()
        weights = {word: _SMOOTHING / (_SMOOTHING + n / total) for word, n in counts.items()}
        scatter = np.zeros((self._width, self._width))
        for start in track(range(0, len(utterances), _UTTERANCES_AT_ONCE), "Fitting word vectors"):
            means = self._weighted_means(utterances[start : start + _UTTERANCES_AT_ONCE], weights)
            scatter += means.T @ means
        if not scatter.any():
            raise InputError(
                f"{self._path}: has no vector for any word of the training data. "
                "Give vectors in the data's language."
            )
        return {"weights": weights, "component": np.linalg.eigh(scatter)[1][:, -1].tolist()}

    def embed_sentences(self, texts: Sequence[str], statistics: dict[str, Any]) -> np.ndarray:
        means = self._weighted_means(texts, statistics["weights"])
        component = np.array(statistics["component"])
        return means - np.outer(means @ component, component)

    def _weighted_means(self, texts: Sequence[str], weights: dict[str, float]) -> np.ndarray:
        means = np.zeros((len(texts), self._width))
        for row, text in enumerate(texts):
            if known := [word for word in words_of(text) if word.encode() in self._places]:
                shares = np.array([weights.get(word, 1.0) for word in known]) / len(known)
                means[row] = shares @ self.embed_words(known)
        return means

    def _index(self, line: bytes, number: int, offset: int) -> None:
        fields = line.removeprefix(b"\xef\xbb\xbf").split()
        is_word2vec_header = number == 1 and len(fields) == 2 and all(map(bytes.isdigit, fields))
        if not fields or is_word2vec_header:
            return
        if not self._width:
            self._width = max(len(fields) - 1, 2)
            self._read(number, offset)
        if len(fields) <= self._width:
            raise self._not_a_vector(number)
        # Some published files have entries with spaces in them.
        self._places.setdefault(b" ".join(fields[: -self._width]), (number, offset))

    def _read(self, number: int, offset: int) -> np.ndarray:
        with self._path.open("rb") as file:
            file.seek(offset)
            fields = file.readline().split()
        try:
            return np.asarray_chkfinite([*map(float, fields[-self._width :])], np.float32)
        except ValueError:
            raise self._not_a_vector(number) from None

    def _not_a_vector(self, number: int) -> InputError:
        return InputError(
            f"{self._path}, line {number}: expected a word and {self._width} numbers. "
            "Give an unpacked GloVe text file, or the name of a sentence-transformer."
        )
