"""Score fusion by logistic regression: several classifiers' views of a bag to calibrated logits."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from sklearn.utils.class_weight import compute_sample_weight

_SCALE_PENALTY, _OFFSET_PENALTY = 0.05, 10  # L2


class Calibration(NamedTuple):
    """Each view's scores are multiplied by scale · n^growth for a bag of n, and added up."""

    scales: list[float]
    growths: list[float]
    largest: int  # A larger bag gains no more confidence than the largest that was checked.
    offsets: Sequence[float] = ()  # For each label, times the square root of the bag's size.

    @classmethod
    def fit(cls, views: np.ndarray, sizes: np.ndarray, labels: np.ndarray) -> Self:
        """`views` is [bags, views, labels]. Every label is taken to be as likely beforehand."""
        spreads = np.maximum(views.std(2).mean(0), 1e-6)
        roots = torch.tensor(np.sqrt(sizes))[:, None]
        offsets = torch.zeros(views.shape[2], dtype=torch.float64, requires_grad=True)
        scores, logs = torch.tensor(views / spreads[:, None]), torch.tensor(np.log(sizes))[:, None]
        weights = torch.tensor(compute_sample_weight("balanced", labels))
        settings = torch.zeros(2, len(spreads), dtype=torch.float64, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [settings, offsets], max_iter=100, line_search_fn="strong_wolfe"
        )

        def loss() -> torch.Tensor:
            optimiser.zero_grad()
            factors = (settings[0] + settings[1].sigmoid() * logs).exp()
            nats = torch.nn.functional.cross_entropy(
                (factors[..., None] * scores).sum(1) + roots * offsets,
                torch.tensor(labels),
                reduction="none",
                label_smoothing=1 / (len(labels) + 2),  # No certainty from a few bags (Platt).
            )
            l2 = _SCALE_PENALTY * settings.square().sum() + _OFFSET_PENALTY * offsets.square().sum()
            total = (weights @ nats + l2) / len(labels)
            total.backward()
            return total

        optimiser.step(loss)
        scales = settings[0].detach().exp().numpy() / spreads
        growths = settings[1].sigmoid().tolist()
        return cls(scales.tolist(), growths, int(sizes.max()), offsets.tolist())

    def logits(self, views: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """[bags, labels]. `sizes` are the bags' numbers of lines."""
        counted = np.minimum(sizes, self.largest)[:, None]
        factors = self.scales * counted ** np.array(self.growths)
        return (factors[..., None] * views).sum(1) + np.sqrt(counted) * (self.offsets or 0)
