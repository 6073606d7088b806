"""Running a decoder-only model on a batch's distinct tokens only.

The model sees one row with no padding, in which an opening that examples share (the system text,
or a conversation's earlier turns) stands once. Only attention needs the examples apart. It spreads
them out, or, where they share most of their tokens, masks what each may not see.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from wellspoken.models.batch import NO_TOKEN

_COST_OF_A_MASK = 2  # A fused causal kernel skips half of the square, and a masked one does not.


class Ragged(NamedTuple):
    """The paths end to end. Both lists of ends begin with a zero."""

    seen: Tensor  # [tokens of all paths]: where each is in the packed row
    query_ends: Tensor  # [paths + 1]: in the packed row, the end of what each path adds
    key_ends: Tensor  # [paths + 1]: in `seen`, the end of each path


class Packing(NamedTuple):
    """A path is an example that is not the opening of another. Padding points to any token."""

    tokens: Tensor  # [packed]
    origin: Tensor  # [packed]: where each packed token is in the flattened paths
    paths: Tensor  # [paths, length]: where each of their tokens is in the packed row
    place: Tensor  # [examples, length]: the same for the examples
    visible: Tensor | None  # [packed, packed]: what each token attends to, if a mask is quicker
    ragged: Ragged

    @classmethod
    def of(cls, tokens: Tensor) -> "Packing":
        # Sorted, a row shares the most with its neighbours, and an opening precedes what it opens.
        rows, row_of_example = tokens.unique(dim=0, return_inverse=True)
        is_path = torch.ones_like(rows[:, 0], dtype=torch.bool)
        is_path[:-1] = ((rows[:-1] != rows[1:]) & (rows[:-1] != NO_TOKEN)).any(1)
        path_of_row = is_path.cumsum(0) - is_path.long()
        rows = rows[is_path]
        is_token = rows != NO_TOKEN
        is_new = is_token.clone()
        is_new[1:] &= (rows[1:] != rows[:-1]).cumsum(1) > 0
        numbers = (is_new.flatten().cumsum(0) - 1).view_as(rows)
        paths = (numbers * is_new).cummax(0).values
        origin = is_new.flatten().nonzero()[:, 0]
        visible = None
        if _COST_OF_A_MASK * len(origin) ** 2 < rows.numel() * rows.shape[1]:
            on_path = is_token.new_zeros(len(rows), len(origin))
            on_path[is_token.nonzero()[:, 0], paths[is_token]] = True
            visible = on_path[origin // rows.shape[1]].tril_()
        ends = (functional.pad(each.sum(1).cumsum(0), (1, 0)).int() for each in (is_new, is_token))
        place = paths[path_of_row[row_of_example]]
        return cls(rows[is_new], origin, paths, place, visible, Ragged(paths[is_token], *ends))

    def to(self, device: torch.device) -> "Packing":
        def moved(tensor: Any) -> Any:
            return None if tensor is None else tensor.to(device, non_blocking=True)

        return Packing._make([*map(moved, self[:-1]), Ragged._make(map(moved, self.ragged))])

    @property
    def positions(self) -> Tensor:
        """Each packed token's place on its path, as [packed]."""
        return self.origin % self.paths.shape[1]

    def inputs(self) -> dict[str, Any]:
        return {
            "input_ids": self.tokens[None],
            "position_ids": self.positions[None],
            # A mask of four dimensions is passed on untouched, so none is built.
            "attention_mask": self.tokens.new_ones(1, 1, 1, 1, dtype=torch.bool),
            "packing": self,
        }


def spread(packed: Tensor, places: Tensor) -> Tensor:
    """[packed, ...] to [rows, length, ...]."""
    return packed.index_select(0, places.flatten()).unflatten(0, places.shape)
