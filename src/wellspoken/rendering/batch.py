"""Examples as padded tensors. What trains is decided by position, never by a token's value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wellspoken.rendering.examples import Example

NO_TOKEN = -1

_OF_A_SPAN = ("start", "conversation", "wording", "pair", "calls", "side", "character", "last_turn")
_PER_REPLY = (*_OF_A_SPAN, "length", "bins")


@dataclass(frozen=True)
class Batch:
    tokens: Tensor  # [examples, length], padded on the right with NO_TOKEN

    # One entry for each reply. All but the first are the fields of its `Span`.
    row: Tensor  # in `tokens`
    start: Tensor
    length: Tensor
    conversation: Tensor
    wording: Tensor
    pair: Tensor
    bins: Tensor  # [replies, attributes]
    calls: Tensor
    side: Tensor
    character: Tensor
    last_turn: Tensor  # [replies, 2]

    # One entry for each reply token, reply after reply.
    reply: Tensor  # which reply it belongs to
    position: Tensor  # its column in `tokens`
    targets: Tensor

    _source: "Batch | None" = field(default=None, repr=False)

    def to(self, device: torch.device) -> "Batch":
        tensors = {name: each for name, each in vars(self).items() if isinstance(each, Tensor)}
        return Batch(**{name: sent(t, device) for name, t in tensors.items()}, _source=self.on_host)

    @property
    def on_host(self) -> "Batch":
        """The batch before it was moved. Shapes worked out from it need no wait for a GPU."""
        return self._source or self

    def places(self, chosen: Tensor) -> Tensor:
        """A mask on the host as indices on this batch's device, which can use them at once."""
        return sent(chosen.nonzero()[:, 0], self.tokens.device)

    def history(self, length: int) -> Tensor:
        """For each reply token, the `length` tokens before it, padded on the left."""
        steps = torch.arange(-length, 0, device=self.tokens.device)
        columns = self.position[:, None] + steps
        earlier = self.tokens[self.row[self.reply][:, None], columns.clamp(min=0)]
        return earlier.masked_fill(columns < 0, NO_TOKEN)

    @property
    def said(self) -> Tensor:
        """For each reply token, how many tokens of its reply come before it."""
        return self.position - self.start[self.reply]

    def only(self, chosen: Tensor) -> "Batch":
        """The chosen examples of a batch that has one reply in each."""
        kept = {name: getattr(self, name)[chosen] for name in _PER_REPLY}
        in_chosen = chosen[self.reply]
        return Batch(
            tokens=self.tokens[chosen, : int((kept["start"] + kept["length"]).max())],
            row=torch.arange(len(kept["start"]), device=chosen.device),
            reply=(chosen.cumsum(0) - 1)[self.reply[in_chosen]],
            position=self.position[in_chosen],
            targets=self.targets[in_chosen],
            **kept,
        )


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """From the host, and to CUDA without a wait. Apple's MPS could read a freed temporary."""
    return tensor.to(device, non_blocking=torch.device(device).type == "cuda")


def collate(examples: Sequence[Example]) -> Batch:
    examples = [each for example in examples for each in (example, *example.rivals)]
    tokens = padded([example.tokens for example in examples])
    spans = [span for example in examples for span in example.spans]
    row = torch.tensor([row for row, example in enumerate(examples) for _ in example.spans])
    length = torch.tensor([span.end - span.start for span in spans])
    reply = torch.repeat_interleave(length)
    position = torch.from_numpy(np.concatenate([np.arange(s.start, s.end) for s in spans]))
    of_spans: dict[str, Any] = {n: torch.tensor([getattr(s, n) for s in spans]) for n in _OF_A_SPAN}
    return Batch(
        tokens=tokens,
        row=row,
        length=length,
        bins=torch.tensor([span.bins for span in spans], dtype=torch.bool),
        **of_spans,
        reply=reply,
        position=position,
        targets=tokens[row[reply], position],
    )


def padded(rows: Sequence[Sequence[int] | np.ndarray], left: bool = False) -> Tensor:
    """The rows as [rows, longest], filled up with NO_TOKEN."""
    width = max(map(len, rows))
    tokens = np.full((len(rows), width), NO_TOKEN, dtype=np.int64)
    for target, row in zip(tokens, rows, strict=True):
        first = width - len(row) if left else 0
        target[first : first + len(row)] = row
    return torch.from_numpy(tokens)
