"""A memory with one slot for each persona, trained or enrolled. It grows, and so never forgets."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix, vstack

from wellspoken.personas.lexical import FEATURES

_SHARE_OF_EMBEDDING = 0.05


class Keys(NamedTuple):
    """For each of some bags, the embedding and the mean TF-IDF of the speaker's own lines."""

    embeddings: np.ndarray
    wordings: csr_matrix


@dataclass(frozen=True)
class Roster:
    names: list[str]
    keys: Keys
    trained: int  # The first so many. Their mean is the origin, so enrolling moves nobody.

    def similarities(self, asking: Keys) -> np.ndarray:
        """[bags, personas]: a mix of the two cosines."""
        by_embedding, by_wording = (
            _centred_cosines(csr_matrix(ours), csr_matrix(theirs), self.trained)
            for ours, theirs in zip(asking, self.keys, strict=True)
        )
        return _SHARE_OF_EMBEDDING * by_embedding + (1 - _SHARE_OF_EMBEDDING) * by_wording

    def written(self, name: str, key: Keys) -> Self:
        """With `name` in the last slot, in place of any that it had."""
        kept = [slot for slot, held in enumerate(self.names) if held.casefold() != name.casefold()]
        keys = Keys(
            np.vstack([self.keys.embeddings[kept], key.embeddings]),
            vstack([self.keys.wordings[kept], key.wordings], "csr"),
        )
        return replace(self, names=[*(self.names[slot] for slot in kept), name], keys=keys)

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {name: getattr(self.keys.wordings, name) for name in ("data", "indices", "indptr")}
        return parts | {"embeddings": self.keys.embeddings}

    @classmethod
    def of(cls, names: list[str], trained: int, arrays: dict[str, np.ndarray]) -> Self:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        wordings = csr_matrix(parts, shape=(len(names), FEATURES))
        return cls(names, Keys(arrays["embeddings"], wordings), trained)


def _centred_cosines(asking: csr_matrix, held: csr_matrix, trained: int) -> np.ndarray:
    """Cosines about the mean of the first `trained` rows, without making any row dense."""
    origin = np.asarray(held[:trained].mean(0, dtype=np.float64))[0]
    offset = origin @ origin

    def lengths(rows: csr_matrix) -> np.ndarray:
        squares = np.asarray(rows.multiply(rows).sum(1))[:, 0] - 2 * (rows @ origin) + offset
        return np.sqrt(squares.clip(min=1e-12))

    products = (asking @ held.T).toarray() - (asking @ origin)[:, None] - held @ origin + offset
    return products / lengths(asking)[:, None] / lengths(held)
