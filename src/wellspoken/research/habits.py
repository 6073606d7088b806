"""What the training replies say by habit: a trigram model that never sees the context."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from wellspoken.rendering.batch import NO_TOKEN

_CONTINUATIONS = 64
_PRIOR_COUNT = 5


def token_shares(replies: Sequence[np.ndarray], size: int) -> Tensor:
    counts = np.bincount(np.concatenate(replies), minlength=size)
    return torch.tensor(counts / counts.sum(), dtype=torch.float32)


class _Order(nn.Module):
    """The continuations of each stem of one length."""

    stems: Tensor
    tokens: Tensor
    shares: Tensor

    def __init__(self, stems: np.ndarray, tokens: np.ndarray, size: int) -> None:
        super().__init__()
        grams, counts = np.unique(stems * size + tokens, return_counts=True)
        _, stem_of = np.unique(grams // size, return_inverse=True)
        # One off each count leaves out what was said once, which is no habit.
        shares = (counts - 1) / (np.bincount(stem_of, counts)[stem_of] + _PRIOR_COUNT)
        kept = np.lexsort((-shares, stem_of))
        kept = kept[shares[kept] > 0]
        table = {
            # Sorted by stem, commonest first. The last row is where a search for no stem ends.
            "stems": np.append(grams[kept] // size, np.iinfo(np.int64).max),
            "tokens": np.append(grams[kept] % size, 0),
            "shares": np.append(shares[kept], 0).astype(np.float32),
        }
        for name, column in table.items():
            self.register_buffer(name, torch.from_numpy(column), persistent=False)

    def mix_(self, lower: Tensor, stems: Tensor) -> Tensor:
        """Each continuation gets its share, and the `lower` order gets the rest."""
        steps = torch.arange(_CONTINUATIONS, device=stems.device)
        places = torch.searchsorted(self.stems, stems)[:, None] + steps
        places = places.clamp(max=len(self.stems) - 1)
        shares = self.shares[places] * (self.stems[places] == stems[:, None])
        lower *= 1 - shares.sum(1, keepdim=True)
        return lower.scatter_add_(1, self.tokens[places], shares)


class Habits(nn.Module):
    unigram: Tensor

    def __init__(self, replies: Sequence[np.ndarray], size: int) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("unigram", token_shares(replies, size), persistent=False)
        opening = np.full(2, NO_TOKEN)
        text = np.concatenate([part for reply in replies for part in (opening, reply)])
        grams = np.lib.stride_tricks.sliding_window_view(text.astype(np.int64), 3)
        first, second, token = grams[grams[:, 2] != NO_TOKEN].T
        self.bigram = _Order(second + 1, token, size)
        self.trigram = _Order((first + 1) * (size + 1) + second + 1, token, size)

    def forward(self, last_two: Tensor) -> Tensor:
        """The next token's distribution: [rows, 2] to [rows, vocabulary].

        Before a reply's start stands NO_TOKEN.
        """
        first, second = (last_two + 1).unbind(1)
        habit = self.bigram.mix_(self.unigram.repeat(len(last_two), 1), second.contiguous())
        return self.trigram.mix_(habit, first * (self.size + 1) + second)
