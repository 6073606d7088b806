"""What the labels' descriptions add: the knowledge-store memory and the triplet loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional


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
