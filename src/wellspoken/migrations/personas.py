"""How a model of format 1, which has no style model, matches lines with its personas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.bags import Bag, alone, has_scene
from wellspoken.personas.network.evidence import Evidence, averaging, read
from wellspoken.personas.style.prototypes import Prototypes, SpeakerIndex

_SHARE_OF_EMBEDDING = 0.05


@dataclass
class CosineMatcher:
    """A key is the network's embedding and the mean TF-IDF of the speaker's own lines."""

    evidence: Evidence
    in_scene: Calibration
    alone: Calibration
    roster: Calibration

    def keys(self, bags: Sequence[Bag]) -> Prototypes:
        features = self.evidence.lexical["own"].tfidf(s.own for bag in bags for s in bag)
        embeddings = read(self.evidence.network, list(map(alone, bags)))[0]
        return Prototypes(embeddings, averaging(bags) @ features, np.ones(len(bags), np.float32))

    def shares(self, roster: SpeakerIndex, bags: Sequence[Bag]) -> tuple[np.ndarray, None]:
        """The roster gives enrolled personas their share, and the rest is split."""
        views, sizes = self.evidence.views(bags), np.array([len(bag) for bag in bags])
        trained = np.where(
            has_scene(bags)[:, None],
            self.in_scene.probabilities(views, sizes),
            self.alone.probabilities(views, sizes),
        )
        if not roster.has_enrolled:
            return trained, None
        shares = self.roster.probabilities(_similarities(roster, self.keys(bags))[:, None], sizes)
        rest, enrolled = np.split(shares, [roster.trained], axis=1)
        return np.hstack([trained * rest.sum(1, keepdims=True), enrolled]), None

    def similarities(self, roster: SpeakerIndex, number: int) -> np.ndarray:
        return _similarities(roster, roster.keys)[number]

    def pull(self, roster: SpeakerIndex, number: int, terms: Sequence[str]) -> np.ndarray:
        features = self.evidence.lexical["own"].tfidf.weigh([term] for term in terms)
        held = (features @ roster.keys.wordings.T).toarray()
        return held[:, number] - held[:, : roster.trained].mean(1)


def _similarities(roster: SpeakerIndex, asking: Prototypes) -> np.ndarray:
    """[bags, personas]: a mix of the two cosines."""
    by_embedding, by_wording = (
        _centred_cosines(csr_matrix(ours), csr_matrix(theirs), roster.trained)
        for ours, theirs in zip(asking[:2], roster.keys[:2], strict=True)
    )
    return _SHARE_OF_EMBEDDING * by_embedding + (1 - _SHARE_OF_EMBEDDING) * by_wording


def _centred_cosines(asking: csr_matrix, held: csr_matrix, trained: int) -> np.ndarray:
    """Cosines about the mean of the first `trained` rows, without making any row dense."""
    origin = np.asarray(held[:trained].mean(0, dtype=np.float64))[0]
    offset = origin @ origin

    def lengths(rows: csr_matrix) -> np.ndarray:
        squares = np.asarray(rows.multiply(rows).sum(1))[:, 0] - 2 * (rows @ origin) + offset
        return np.sqrt(squares.clip(min=1e-12))

    products = (asking @ held.T).toarray() - (asking @ origin)[:, None] - held @ origin + offset
    return products / lengths(asking)[:, None] / lengths(held)
