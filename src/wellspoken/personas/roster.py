"""A memory with one slot for each persona, trained or enrolled. It grows, and so never forgets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from wellspoken.personas.keys import Keys


@dataclass(frozen=True, eq=False)
class Roster:
    names: list[str]
    keys: Keys
    trained: int  # The first so many.

    @property
    def has_enrolled(self) -> bool:
        return len(self.names) > self.trained

    def written(self, names: Sequence[str], keys: Keys) -> Self:
        """With `names` in the last slots, in place of any that they had."""
        new = {name.casefold() for name in names}
        kept = [slot for slot, held in enumerate(self.names) if held.casefold() not in new]
        names = [*(self.names[slot] for slot in kept), *names]
        return replace(self, names=names, keys=self.keys.rows(kept).joined(keys))

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {name: getattr(self.keys.wordings, name) for name in ("data", "indices", "indptr")}
        return parts | {"embeddings": self.keys.embeddings, "lines": self.keys.lines}

    @classmethod
    def of(cls, names: list[str], trained: int, arrays: dict[str, np.ndarray], marks: int) -> Self:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        wordings = csr_matrix(parts, shape=(len(names), marks))
        lines = arrays.get("lines", np.ones(len(names), np.float32))
        return cls(names, Keys(arrays["embeddings"], wordings, lines), trained)
