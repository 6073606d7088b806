"""Which next tokens would say again what has been said."""

import torch
from torch import Tensor

from wellspoken.rendering.batch import NO_TOKEN


def continuations(history: Tensor, n: int) -> Tensor:
    """The tokens that would complete an n-gram that the history holds, among NO_TOKENs.

    `history` is [rows, length], padded on the left.
    """
    if history.shape[1] < n:
        return history[:, :0]
    grams = history.unfold(1, n, 1)
    stem = history[:, None, history.shape[1] - (n - 1) :]
    matches = ((grams[..., :-1] == stem) & (stem != NO_TOKEN)).all(-1)
    return grams[..., -1].masked_fill(~matches, NO_TOKEN)


def reply_so_far(history: Tensor, said: Tensor) -> Tensor:
    """The history with all but each row's last `said` tokens blanked."""
    age = torch.arange(history.shape[1], 0, -1, device=history.device)
    return history.masked_fill(age > said[:, None], NO_TOKEN)


def among(candidates: Tensor, tokens: Tensor) -> Tensor:
    """Whether each of a row's candidates is one of that row's tokens."""
    return (candidates[..., None] == tokens[:, None]).any(-1)


def marked(tokens: Tensor, size: int) -> Tensor:
    """Each row's tokens as a mask over the vocabulary. Padding lands in a spare last column."""
    mask = torch.zeros(len(tokens), size + 1, dtype=torch.bool, device=tokens.device)
    return mask.scatter_(1, tokens.masked_fill(tokens == NO_TOKEN, size), True)[:, :size]
