"""A speaker's prototype sums up their lines. The speaker index has one for each persona."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix, vstack


class Prototypes(NamedTuple):
    """A row for each of some bags of lines."""

    embeddings: np.ndarray  # [bags, width]: the sum of the lines' vectors
    counts: csr_matrix  # [bags, features]: the sum of their stylometric features
    lines: np.ndarray  # [bags]: how many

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
            vstack([self.counts, other.counts], "csr"),
            np.append(self.lines, other.lines),
        )


@dataclass(frozen=True, eq=False)
class SpeakerIndex:
    """The trained personas, then the enrolled ones."""

    names: list[str]
    prototypes: Prototypes
    trained: int  # How many.

    @property
    def has_enrolled(self) -> bool:
        return len(self.names) > self.trained

    def enrolled(self, names: Sequence[str], prototypes: Prototypes) -> Self:
        """With `names` in the last slots, in place of any that they had."""
        new = {name.casefold() for name in names}
        kept = [slot for slot, held in enumerate(self.names) if held.casefold() not in new]
        names = [*(self.names[slot] for slot in kept), *names]
        return replace(self, names=names, prototypes=self.prototypes.rows(kept).joined(prototypes))

    def arrays(self) -> dict[str, np.ndarray]:
        embeddings, counts, lines = self.prototypes
        parts = {name: getattr(counts, name) for name in ("data", "indices", "indptr")}
        return parts | {"embeddings": embeddings, "lines": lines}

    @classmethod
    def of(cls, names: list[str], trained: int, arrays: dict[str, np.ndarray], width: int) -> Self:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        counts = csr_matrix(parts, shape=(len(names), width))
        return cls(names, Prototypes(arrays["embeddings"], counts, arrays["lines"]), trained)
