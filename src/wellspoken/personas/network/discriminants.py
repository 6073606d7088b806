"""Linear discriminant analysis: the directions in which the labels' lines differ most."""

import torch
from torch import Tensor

_TIE_BREAK = 1e-4  # Few labels span few directions. The rest are those in which lines vary most.


def whitening(vectors: Tensor) -> Tensor:
    """[width, width]: the principal axes, the largest first, each scaled to about one variance.

    The fewer the vectors, the less the small axes are trusted.
    """
    variances, axes = torch.linalg.eigh(vectors.T.cov())
    floor = variances.mean().clamp(min=1e-9) * (0.5 + vectors.shape[1] / len(vectors))
    return (axes / (variances.clamp(min=0) + floor).sqrt()).flip(1)


def label_means(vectors: Tensor, labels: Tensor) -> Tensor:
    """[labels, width]. Every label occurs."""
    counts = labels.bincount()
    sums = vectors.new_zeros(len(counts), vectors.shape[1]).index_add(0, labels, vectors)
    return sums / counts[:, None]


def discriminants(vectors: Tensor, means: Tensor, count: int) -> Tensor:
    """[width, count]: the whitened axes along which the labels' `means` spread most."""
    white = whitening(vectors)
    spread = white.T @ (means.T.cov() + _TIE_BREAK * vectors.T.cov()) @ white
    axes = white @ torch.linalg.eigh(spread)[1].flip(1)
    return torch.nn.functional.pad(axes, (0, count - axes.shape[1]))
