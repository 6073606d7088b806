"""What a frozen sentence-transformer makes of each line, worked out once."""

from collections.abc import Iterable, Sequence
from functools import cache
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from wellspoken.errors import InputError
from wellspoken.text.vectors import load_vectors
from wellspoken.text.vectors.encoder import SentenceEncoder, TextStates

LONGEST = 64  # The tokens of a line that are read.


class FrozenReader:
    def __init__(self, name: str) -> None:
        self._encoder = _sentence_encoder(name)
        self._read: dict[str, TextStates] = {}

    def read(self, lines: Iterable[str]) -> list[TextStates]:
        lines = list(lines)
        if new := [line for line in dict.fromkeys(lines) if line not in self._read]:
            self._read.update(zip(new, self._encoder.states(new, LONGEST), strict=True))
        return [self._read[line] for line in lines]

    def layer_means(self, lines: Sequence[str]) -> Tensor:
        """[lines, width]."""
        return torch.stack([each.layer_means for each in self.read(lines)]).float()

    def pieces(self, line: str) -> list[str]:
        return self._encoder.pieces(line, LONGEST)


_READERS = WeakValueDictionary[str, FrozenReader]()


def frozen_reader(name: str) -> FrozenReader:
    """Shared by all that use it, and freed with the last of them."""
    return _READERS.get(name) or _READERS.setdefault(name, FrozenReader(name))


@cache
def _sentence_encoder(name: str) -> SentenceEncoder:
    vectors = load_vectors(name)
    if not isinstance(vectors, SentenceEncoder):
        raise InputError(
            f"The pretrained encoder is a sentence-transformer, and {name} holds word vectors. "
            "Name one with --vectors, or use --encoder gru."
        )
    return vectors
