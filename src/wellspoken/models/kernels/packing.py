"""Running a decoder-only model on a batch's distinct tokens only.

The model sees one row with no padding, in which an opening that examples share (the system text,
or a conversation's earlier turns) stands once. Only attention needs the examples apart. It spreads
them out, or, where they share most of their tokens, masks what each may not see.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from wellspoken.rendering.batch import NO_TOKEN, sent

_COST_OF_A_MASK = 2  # A fused causal kernel skips half of the square, and a masked one does not.
_BLOCK = 96  # Queries at once. Fewer skip more of what is masked, and more make quicker products.


class Ragged(NamedTuple):
    """The paths end to end. Both lists of ends begin with a zero."""

    seen: Tensor  # [tokens of all paths]: where each is in the packed row
    query_ends: Tensor  # [paths + 1]: in the packed row, the end of what each path adds
    key_ends: Tensor  # [paths + 1]: in `seen`, the end of each path


class Block(NamedTuple):
    """A run of the packed row, and what its tokens attend to."""

    rows: slice
    seen: Tensor  # [keys]: in the packed row
    mask: Tensor  # [rows, last keys]: zero or minus infinity. All rows see the keys before those.


@dataclass(frozen=True, eq=False)
class Packing:
    """A path is an example that is not the opening of another. Padding points to any token."""

    tokens: Tensor  # [packed]
    origin: Tensor  # [packed]: where each packed token is in the flattened paths
    paths: Tensor  # [paths, length]: where each of their tokens is in the packed row
    place: Tensor  # [examples, length]: the same for the examples
    reach: Tensor  # [packed]: a token is seen by all from itself up to here, and by no others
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
        ends = (functional.pad(each.sum(1).cumsum(0), (1, 0)).int() for each in (is_new, is_token))
        ragged = Ragged(paths[is_token], *ends)
        path_ends = ragged.query_ends[1:, None].expand_as(rows)[is_token].long()
        reach = torch.zeros_like(origin).scatter_reduce_(0, ragged.seen, path_ends, "amax")
        return cls(rows[is_new], origin, paths, paths[path_of_row[row_of_example]], reach, ragged)

    def to(self, device: torch.device) -> "Packing":
        tensors = self.tokens, self.origin, self.paths, self.place, self.reach, *self.ragged
        tokens, origin, paths, place, reach, *ragged = (sent(each, device) for each in tensors)
        return Packing(tokens, origin, paths, place, reach, Ragged(*ragged))

    @cached_property
    def visible(self) -> Tensor | None:
        """What each token attends to, as [packed, packed], if a mask is quicker than padding."""
        if _COST_OF_A_MASK * len(self.tokens) ** 2 >= self.paths.numel() * self.paths.shape[1]:
            return None
        every = torch.arange(len(self.tokens), device=self.tokens.device)
        return self._sees(every, every)

    @cached_property
    def blocks(self) -> list[Block]:
        """Long paths in pieces, and short ones together. It reads values, so it is for a CPU."""
        edges = [0]
        for first, last in pairwise(self.ragged.query_ends.tolist()):
            if last - edges[-1] > _BLOCK:
                edges += range(first or _BLOCK, last, _BLOCK)
        return [self._block(*span) for span in pairwise([*edges, len(self.tokens)])]

    def _block(self, start: int, stop: int) -> Block:
        seen = (self.reach[:stop] > start).nonzero()[:, 0]
        seen_by_all = int((self.reach[:start] >= stop).sum())
        sees = self._sees(torch.arange(start, stop), seen[seen_by_all:])
        return Block(slice(start, stop), seen, torch.where(sees, 0.0, -torch.inf))

    def _sees(self, queries: Tensor, keys: Tensor) -> Tensor:
        return (keys <= queries[:, None]) & (queries[:, None] < self.reach[keys])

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
