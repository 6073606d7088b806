"""The network's two memories, and their losses: a knowledge store, and a read-write memory."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

EMPTY = -1
SHARPNESS = 10.0  # Cosines span too little for a softmax to tell them apart.

_FAR = -1e4


class KnowledgeStore(nn.Module):
    """One slot for each label, with a key made from its description and a learned value."""

    def __init__(self, labels: int, description_width: int, width: int, hops: int) -> None:
        super().__init__()
        self.key = nn.Linear(description_width, width, bias=False)
        nn.init.normal_(self.key.weight)  # Descriptions are unit vectors.
        self.values = nn.Parameter(torch.zeros(labels, width))
        self.hops = hops

    def forward(self, z: Tensor, descriptions: Tensor) -> Tensor:
        """Each hop adds softmax(z K / √width) V to z."""
        keys = self.key(descriptions) / z.shape[1] ** 0.5
        for _ in range(self.hops):
            z = z + (z @ keys.T).softmax(1) @ self.values
        return z


def triplet_loss(projected: Tensor, descriptions: Tensor, labels: Tensor, margin: float) -> Tensor:
    """The mean, over other labels n, of max(0, cos(z, d_n) - cos(z, d_own) + margin)."""
    cosines = functional.normalize(projected) @ functional.normalize(descriptions).T
    hinges = (cosines - cosines.gather(1, labels[:, None]) + margin).relu()
    return hinges.scatter(1, labels[:, None], 0).sum(1).mean() / (len(descriptions) - 1)


class Recall(NamedTuple):
    cosines: Tensor  # [bags, slots]; far below -1 for an empty slot
    vector: Tensor  # [bags, width]: the weighted mean of the nearest keys
    votes: Tensor  # [bags, labels]: the same weights, added up by label


class ReadWriteMemory(nn.Module):
    """Embeddings of training bags with their labels, written as in Kaiser et al. (2017)."""

    keys: Tensor
    labels: Tensor
    ages: Tensor

    def __init__(self, slots: int, width: int, labels: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours = min(neighbours, slots)
        self.register_buffer("keys", torch.zeros(slots, width))
        self.register_buffer("labels", torch.full((slots,), EMPTY))
        self.register_buffer("ages", torch.ones(slots))
        # Begun as the identity, which treats every label alike.
        self.from_votes = nn.Parameter(torch.eye(labels))

    def read(self, z: Tensor) -> Recall:
        filled = self.labels != EMPTY
        cosines = (functional.normalize(z) @ self.keys.T).masked_fill(~filled, _FAR)
        nearest, slots = cosines.topk(self.neighbours)
        weights = (SHARPNESS * nearest).softmax(1) * filled[slots]
        votes = z.new_zeros(len(z), len(self.from_votes))
        votes = votes.scatter_add(1, self.labels[slots].clamp(min=0), weights)
        return Recall(cosines, (weights[:, None] @ self.keys[slots])[:, 0], votes)

    @torch.no_grad()
    def write(self, z: Tensor, labels: Tensor) -> None:
        """Join the nearest key if it has the right label; otherwise take the oldest slot."""
        z, nearest = functional.normalize(z), self.read(z).cosines.argmax(1)
        right = self.labels[nearest] == labels
        # New tensors, as the loss that is about to be differentiated holds the old ones.
        self.keys = functional.normalize(self.keys.index_add(0, nearest[right], z[right]))
        self.ages = (self.ages + 1).index_fill(0, nearest[right], 0)
        oldest = (self.ages + torch.rand_like(self.ages)).topk(int((~right).sum())).indices
        self.keys[oldest], self.ages[oldest] = z[~right], 0
        self.labels = self.labels.index_put((oldest,), labels[~right])

    def ranking_loss(self, recall: Recall, labels: Tensor, margin: float) -> Tensor:
        """Eq. 1, between the nearest right and wrong keys. Zero where either is missing."""
        right = self.labels == labels[:, None]
        positive = recall.cosines.masked_fill(~right, _FAR).amax(1)
        nearest, slots = recall.cosines.topk(self.neighbours)
        negative = nearest.masked_fill(right.gather(1, slots), _FAR).amax(1)
        return ((negative - positive + margin).relu() * right.any(1)).mean()

    def classification_loss(self, recall: Recall, labels: Tensor) -> Tensor:
        """Eq. 2, on votes: on the neighbours' label numbers it would depend on the numbering."""
        return functional.cross_entropy(recall.votes @ self.from_votes, labels)
