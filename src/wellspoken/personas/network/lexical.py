"""Linear models on TF-IDF: a ridge classifier to add to the network, and the SVM baseline."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from wellspoken.personas.network.encoders import tokens

# Hashed, so that words first met when enrolling a persona still count.
HASHED_TERMS = 2**20

_HASHER = FeatureHasher(HASHED_TERMS, input_type="string", alternate_sign=False, dtype=np.float32)


def terms(text: str) -> list[str]:
    """Unigrams and bigrams."""
    lines = [tokens(line) for line in text.split("\n")]
    return [term for words in lines for term in (*words, *map(" ".join, pairwise(words)))]


@dataclass
class Tfidf:
    """Sublinear TF-IDF over hashed terms."""

    known: np.ndarray  # the features that two texts or more have
    idf: np.ndarray  # theirs, and last that of any other feature

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        holders = np.bincount(_HASHER.transform(map(terms, texts or [""])).indices, minlength=1)
        known = np.flatnonzero(holders > 1)
        idf = 1 + np.log((1 + len(texts)) / (1 + np.append(holders[known], 1)))
        return cls(known, idf.astype(np.float32))

    def __call__(self, texts: Iterable[str]) -> csr_matrix:
        return self.weigh(map(terms, texts))

    def weigh(self, term_lists: Iterable[Sequence[str]]) -> csr_matrix:
        counts = _HASHER.transform(term_lists)
        counts.data = (1 + np.log(counts.data)) * self._every_idf[counts.indices]
        return normalize(counts)

    @cached_property
    def _every_idf(self) -> np.ndarray:
        idf = np.full(HASHED_TERMS, self.idf[-1])
        idf[self.known] = self.idf[:-1]
        return idf


@dataclass
class Linear:
    tfidf: Tfidf
    weights: np.ndarray  # [known features, labels]
    bias: np.ndarray

    def scores(self, texts: Iterable[str]) -> np.ndarray:
        """[texts, labels]. A text with no words says nothing for or against any label."""
        features = self.tfidf(texts)
        scores = features[:, self.tfidf.known] @ self.weights + self.bias
        return scores * (features.getnnz(1) > 0)[:, None]

    def arrays(self) -> dict[str, np.ndarray]:
        return asdict(self.tfidf) | {"weights": self.weights, "bias": self.bias}

    @classmethod
    def of(cls, known: np.ndarray, idf: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> Self:
        return cls(Tfidf(known, idf), weights, bias)


def fit_ridge(
    texts: Sequence[str], labels: np.ndarray, count: int, validate: Callable[[Linear], float]
) -> Linear:
    """A class-balanced model of single texts, with the penalty that validates best."""

    def fit(features: csr_matrix, penalty: float) -> tuple[Any, Any]:
        targets = np.eye(count, dtype=np.float32)[labels] - 1 / count
        weights = compute_sample_weight("balanced", labels)
        model = Ridge(penalty, tol=1e-2).fit(features, targets, weights)
        return model.coef_, model.intercept_

    return _best(texts, count, fit, (1, 4, 16), validate)


def fit_svm(
    texts: Sequence[str], labels: np.ndarray, count: int, validate: Callable[[Linear], float]
) -> Linear:
    """A class-balanced linear SVM, with the penalty that validates best."""

    def fit(features: csr_matrix, cost: float) -> tuple[Any, Any]:
        model = LinearSVC(C=cost, class_weight="balanced", random_state=0).fit(features, labels)
        signs = np.array([-1, 1]) if count == 2 else np.ones(count)  # Two labels share one row.
        return signs[:, None] * model.coef_, signs * model.intercept_

    return _best(texts, count, fit, (0.03, 0.3, 3), validate)


def _best(
    texts: Sequence[str],
    count: int,
    fit: Callable[[csr_matrix, float], tuple[Any, Any]],
    settings: Iterable[float],
    validate: Callable[[Linear], float],
) -> Linear:
    tfidf = Tfidf.fit(texts)
    if len(tfidf.known) == 0:
        return Linear(tfidf, np.zeros((0, count), np.float32), np.zeros(count, np.float32))
    features = tfidf(texts)[:, tfidf.known]
    fitted = (fit(features, setting) for setting in settings)
    return max((Linear(tfidf, w.T.astype("f4"), b.astype("f4")) for w, b in fitted), key=validate)
