"""Persona models of earlier formats. Format 1 has no style model, so it matches by cosines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from torch import Tensor

from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.bags import Bag, alone, averaging, has_scene
from wellspoken.personas.matching import Ensemble
from wellspoken.personas.network.lexical import HASHED_TERMS
from wellspoken.personas.style.prototypes import Prototypes, SpeakerIndex

_SHARE_OF_EMBEDDING = 0.05


def migrated_facts(facts: dict[str, Any]) -> dict[str, Any]:
    return {"held_out_recognition": {}} | facts


def migrated_index(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Its prototypes are means, so each counts as one line."""
    return {"lines": np.ones(len(arrays["embeddings"]), np.float32)} | arrays


def migrated_style(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """In format 2, no feature has a weight of its own."""
    return {"known": np.zeros(0, np.int64), "of_feature": np.zeros(0, np.float32), **arrays}


def migrated_network(weights: dict[str, Tensor], new: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Before format 3, the encoder has no discriminants. Those of a `new` network are zero."""
    added = new.keys() & {"encoder.origin", "encoder.discriminants"}
    return {name: new[name] for name in added} | weights


@dataclass
class CosineMatcher:
    """A prototype is the network's embedding and the mean TF-IDF of the speaker's own lines."""

    WIDTH = HASHED_TERMS

    ensemble: Ensemble
    in_scene: Calibration
    alone: Calibration
    by_cosine: Calibration

    @classmethod
    def of(cls, ensemble: Ensemble, stored: Mapping[str, Calibration]) -> Self:
        return cls(ensemble, stored["in_scene"], stored["alone"], stored["roster"])

    def prototypes(self, bags: Sequence[Bag]) -> Prototypes:
        features = self.ensemble.lexical["own"].tfidf(s.own for bag in bags for s in bag)
        embeddings = self.ensemble.network.predict(list(map(alone, bags))).embeddings
        return Prototypes(embeddings, averaging(bags) @ features, np.ones(len(bags), np.float32))

    def match(self, index: SpeakerIndex, bags: Sequence[Bag]) -> tuple[np.ndarray, None]:
        """Cosines give enrolled personas their share, and the ensemble splits the rest."""
        views, sizes = self.ensemble.scores(bags), np.array([len(bag) for bag in bags])
        trained = np.where(
            has_scene(bags)[:, None],
            softmax(self.in_scene.logits(views, sizes), axis=1),
            softmax(self.alone.logits(views, sizes), axis=1),
        )
        if not index.has_enrolled:
            return trained, None
        cosines = _similarities(index, self.prototypes(bags))[:, None]
        shares = softmax(self.by_cosine.logits(cosines, sizes), axis=1)
        rest, enrolled = np.split(shares, [index.trained], axis=1)
        return np.hstack([trained * rest.sum(1, keepdims=True), enrolled]), None

    def embed(self, bag: Bag) -> np.ndarray:
        return np.zeros(0)

    def similarities(self, index: SpeakerIndex, number: int) -> np.ndarray:
        return _similarities(index, index.prototypes)[number]

    def term_weights(self, index: SpeakerIndex, number: int, terms: Sequence[str]) -> np.ndarray:
        linear = self.ensemble.lexical["own"]
        features = linear.tfidf.weigh([term] for term in terms)
        if number < index.trained:
            return features[:, linear.tfidf.known] @ linear.weights[:, number]
        held = (features @ index.prototypes.counts.T).toarray()
        return held[:, number] - held[:, : index.trained].mean(1)


def _similarities(index: SpeakerIndex, queries: Prototypes) -> np.ndarray:
    """[bags, personas]: a mix of the two cosines."""
    by_embedding, by_terms = (
        _centred_cosines(csr_matrix(ours), csr_matrix(theirs), index.trained)
        for ours, theirs in zip(queries[:2], index.prototypes[:2], strict=True)
    )
    return _SHARE_OF_EMBEDDING * by_embedding + (1 - _SHARE_OF_EMBEDDING) * by_terms


def _centred_cosines(queries: csr_matrix, held: csr_matrix, trained: int) -> np.ndarray:
    """Cosines about the mean of the first `trained` rows, without making any row dense."""
    origin = np.asarray(held[:trained].mean(0, dtype=np.float64))[0]
    offset = origin @ origin

    def lengths(rows: csr_matrix) -> np.ndarray:
        squares = np.asarray(rows.multiply(rows).sum(1))[:, 0] - 2 * (rows @ origin) + offset
        return np.sqrt(squares.clip(min=1e-12))

    products = (queries @ held.T).toarray() - (queries @ origin)[:, None] - held @ origin + offset
    return products / lengths(queries)[:, None] / lengths(held)
