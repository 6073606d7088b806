"""What is kept of each speaker's lines, and the index of all speakers, trained or enrolled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix, vstack


class Prototypes(NamedTuple):
    """A row for each of some bags of lines. In format 1, both are means, and `lines` is 1."""

    embeddings: np.ndarray  # [bags, width]: the sum of the lines' vectors
    wordings: csr_matrix  # [bags, marks]: the sum of their marks
    lines: np.ndarray  # [bags]

    def rows(self, chosen: Sequence[int] | slice) -> Self:
        return type(self)(*(part[chosen] for part in self))

    def summed(self, groups: Sequence[Sequence[int]]) -> Self:
        """A row for each group of rows."""
        members, ends = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
        entries = np.ones(len(members), np.float32), members, ends
        adding = csr_matrix(entries, shape=(len(groups), len(self.lines)))
        return type(self)(*(adding @ part for part in self))

    def joined(self, other: "Prototypes") -> Self:
        return type(self)(
            np.vstack([self.embeddings, other.embeddings]),
            vstack([self.wordings, other.wordings], "csr"),
            np.append(self.lines, other.lines),
        )


@dataclass(frozen=True, eq=False)
class SpeakerIndex:
    names: list[str]
    keys: Prototypes
    trained: int  # The first so many.

    @property
    def has_enrolled(self) -> bool:
        return len(self.names) > self.trained

    def written(self, names: Sequence[str], keys: Prototypes) -> Self:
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
        return cls(names, Prototypes(arrays["embeddings"], wordings, lines), trained)
