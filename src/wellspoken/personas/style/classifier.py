"""A linear classifier on the marks of a speaker's own lines, with a class for anyone else."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import product

import numpy as np
from scipy.sparse import csr_matrix, diags
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.extmath import row_norms

_FEWEST_USES, _MOST_WEIGHTS = 3, 3_000_000
_RARITY, _DISPERSION = 1.5, 0.35  # The powers of each in a mark's scale.
_LENGTH = 0.3  # The power of its norm by which a line is divided. A long line does say more.
_PENALTIES = (3, 10)
_RECENCIES = (0, 2)  # The log of a label's last line's weight over its first's. People change.


@dataclass
class Habits:
    marks: np.ndarray  # [columns]: those that count
    scales: np.ndarray  # [columns]
    weights: np.ndarray  # [columns, classes]
    bias: np.ndarray  # [classes]

    def scores(self, lines: csr_matrix) -> np.ndarray:
        """[lines, classes], from the marks of each line."""
        return _features(lines[:, self.marks], self.scales) @ self.weights + self.bias

    def arrays(self) -> dict[str, np.ndarray]:
        return asdict(self)


def fit_habits(lines: csr_matrix, classes: np.ndarray, judge: Callable[[Habits], float]) -> Habits:
    """The `lines` are in the order of the script. `judge` chooses among the settings."""
    count = classes.max() + 1
    marks, scales = _scaled_marks(lines, classes, _MOST_WEIGHTS // count)
    features = _features(lines[:, marks], scales)
    unit = max(float(row_norms(features, squared=True).mean()), 1e-9)
    targets = np.eye(count, dtype=np.float32)[classes] - 1 / count

    def fitted(penalty: float, recency: float) -> Habits:
        weights = compute_sample_weight("balanced", classes)
        for own in (classes == number for number in range(count)):
            rising = np.exp(np.linspace(0, recency, own.sum()))
            weights[own] *= rising / rising.mean()
        model = Ridge(penalty * unit, tol=1e-2).fit(features, targets, weights)
        return Habits(marks, scales, model.coef_.T.astype("f4"), model.intercept_.astype("f4"))

    return max((fitted(*each) for each in product(_PENALTIES, _RECENCIES)), key=judge)


def _scaled_marks(
    lines: csr_matrix, classes: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """A mark counts for more if it is rare, and if the classes differ in it (by chi-squared)."""
    uses = np.asarray(lines.sum(0))[0]
    marks = np.flatnonzero(uses >= min(_FEWEST_USES, uses.max()))
    membership = csr_matrix((np.ones(len(classes)), (classes, np.arange(len(classes)))))
    counts, uses = membership @ lines[:, marks], uses[marks]
    shares = np.asarray(counts.sum(1))[:, 0].clip(min=1) / counts.sum()
    chi_squared = (counts.multiply(counts).T @ (1 / shares) / uses - uses).clip(min=0)
    rarity = 1 + np.log(np.maximum(len(classes) / uses, 1))
    scales = rarity**_RARITY * (chi_squared / (len(shares) - 1)) ** _DISPERSION
    kept = np.sort(np.argsort(-scales * np.sqrt(uses), kind="stable")[:most])
    return marks[kept], scales[kept].astype(np.float32)


def _features(counts: csr_matrix, scales: np.ndarray) -> csr_matrix:
    scaled = counts.sign() @ diags(scales)
    return diags(row_norms(scaled).clip(min=1e-6) ** -_LENGTH) @ scaled
