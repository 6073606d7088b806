"""All that the style model keeps of some lines."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix, vstack


class Keys(NamedTuple):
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

    def joined(self, other: "Keys") -> Self:
        return type(self)(
            np.vstack([self.embeddings, other.embeddings]),
            vstack([self.wordings, other.wordings], "csr"),
            np.append(self.lines, other.lines),
        )
