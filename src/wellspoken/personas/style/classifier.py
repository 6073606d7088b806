"""A ridge classifier on the stylometric features of own lines, with a class for strangers."""

from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, diags
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.extmath import row_norms

_FEWEST_USES, _MOST_WEIGHTS = 3, 3_000_000
_RARITY, _DISPERSION = 1.5, 0.35  # The powers of each in a feature's scale.
_LENGTH = 0.3  # The power of its norm by which a line is divided. A long line does say more.
_PENALTIES = (3, 10)
_RECENCIES = (0, 2)  # The log of a label's last line's weight over its first's. People change.
_STORED_AS = "marks", "scales", "weights", "bias"


@dataclass
class StyleClassifier:
    columns: np.ndarray  # The features that count.
    scales: np.ndarray  # [columns]
    weights: np.ndarray  # [columns, classes]
    bias: np.ndarray  # [classes]

    def scores(self, lines: csr_matrix) -> np.ndarray:
        """[lines, classes], from each line's counts of features."""
        return _weighted(lines[:, self.columns], self.scales) @ self.weights + self.bias

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(zip(_STORED_AS, astuple(self), strict=True))

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[name] for name in _STORED_AS))


def fit_classifier(
    lines: csr_matrix, classes: np.ndarray, validate: Callable[[StyleClassifier], float]
) -> StyleClassifier:
    """With the settings that validate best. The `lines` are in the order of the script."""
    count = classes.max() + 1
    columns, scales = _select_features(lines, classes, _MOST_WEIGHTS // count)
    features = _weighted(lines[:, columns], scales)
    unit = max(float(row_norms(features, squared=True).mean()), 1e-9)
    targets = np.eye(count, dtype=np.float32)[classes] - 1 / count

    def fitted(penalty: float, recency: float) -> StyleClassifier:
        weights = compute_sample_weight("balanced", classes)
        for own in (classes == number for number in range(count)):
            rising = np.exp(np.linspace(0, recency, own.sum()))
            weights[own] *= rising / rising.mean()
        model = Ridge(penalty * unit, tol=1e-2).fit(features, targets, weights)
        slopes, bias = model.coef_.T.astype("f4"), model.intercept_.astype("f4")
        return StyleClassifier(columns, scales, slopes, bias)

    return max((fitted(*each) for each in product(_PENALTIES, _RECENCIES)), key=validate)


def _select_features(
    lines: csr_matrix, classes: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """A feature counts for more if it is rare, and if the classes differ in it (by chi-squared)."""
    uses = np.asarray(lines.sum(0))[0]
    columns = np.flatnonzero(uses >= min(_FEWEST_USES, uses.max()))
    membership = csr_matrix((np.ones(len(classes)), (classes, np.arange(len(classes)))))
    counts, uses = membership @ lines[:, columns], uses[columns]
    shares = np.asarray(counts.sum(1))[:, 0].clip(min=1) / counts.sum()
    chi_squared = (counts.multiply(counts).T @ (1 / shares) / uses - uses).clip(min=0)
    rarity = 1 + np.log(np.maximum(len(classes) / uses, 1))
    scales = rarity**_RARITY * (chi_squared / (len(shares) - 1)) ** _DISPERSION
    kept = np.sort(np.argsort(-scales * np.sqrt(uses), kind="stable")[:most])
    return columns[kept], scales[kept].astype(np.float32)


def _weighted(counts: csr_matrix, scales: np.ndarray) -> csr_matrix:
    scaled = counts.sign() @ diags(scales)
    return diags(row_norms(scaled).clip(min=1e-6) ** -_LENGTH) @ scaled
