"""Starting an embedding table from pretrained word vectors."""

import numpy as np
import torch

EMBEDDING_DEVIATION = 0.05


@torch.no_grad()
def seed_embeddings(embeddings: torch.Tensor, vectors: np.ndarray) -> None:
    """Add the vectors to the random start, which keeps apart pieces that differ only in case."""
    from sklearn.decomposition import PCA  # Slow to import, and few runs start from scratch.

    known = vectors.any(axis=1)
    if known.sum() < 2:
        return
    width = min(embeddings.shape[1], *vectors[known].shape)
    reduced = PCA(width, svd_solver="full").fit_transform(vectors[known])
    scaled = torch.from_numpy(reduced / reduced.std() * EMBEDDING_DEVIATION).to(embeddings)
    embeddings[torch.from_numpy(known), : scaled.shape[1]] += scaled
