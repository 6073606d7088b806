"""The style model: log-likelihood ratios that some lines are a persona's, from two views.

Stylometric features are Poisson counts under a Gamma prior, and style embeddings are Gaussian. So a
persona of 16 lines and one of 8,000 are on one scale. What is learnt is how far speakers differ in
each kind of evidence, and how much of it to believe. No parameter belongs to a speaker, so it
carries over to other shows.

Which features are habits, and which only follow the topic, takes many speakers to learn. Those
weights come with the package. benchmarks/personas/pretrain.py learnt them from the Ubuntu IRC logs
of Kummerfeld et al. (2019), which are under CC BY 4.0.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from safetensors.torch import load_file
from scipy.sparse import csr_matrix
from torch import Tensor, nn

from wellspoken.personas.network.discriminants import whitening
from wellspoken.personas.network.encoders import frozen_encoder
from wellspoken.personas.style.prototypes import Prototypes
from wellspoken.personas.style.stylometry import (
    FAMILIES,
    FEATURES,
    count_features,
    family_of,
    family_totals,
)

PRETRAINED = Path(__file__).with_name("pretrained.safetensors")

_BANDS = 8  # of features, from the rarest to the commonest
_USUAL_BAG, _USUAL_ENROLMENT = 16, 64  # lines
# The usual values, on which the parameters are factors. Stored models depend on them.
_WEIGHT, _OWN_PRIOR, _PRIOR = 0.05, 4, 2
_AXIS_WEIGHT, _SPREAD = 0.25, 0.006
_MOST_CELLS = 10**7  # personas times features, so that a huge index fits in memory
_BAGS_AT_ONCE = 256


class Profile(NamedTuple):
    """A group of personas, ready to be compared with lines."""

    columns: np.ndarray  # The features that count.
    gains: Tensor  # [personas, columns]: the nats for each use of a feature
    costs: Tensor  # [personas, FAMILIES]: the nats for each chance to use one of a family
    centre: Tensor  # [width]
    means: Tensor  # [personas, width], from the centre
    variances: Tensor  # [personas, width]: the posterior variance of each mean


class StyleModel(nn.Module):
    """Without a sentence-transformer, the `width` is 0 and stylometry does all the work."""

    counts: Tensor
    lines: Tensor
    origin: Tensor
    whitening: Tensor
    known: Tensor

    def __init__(self, vectors: str, width: int, known: Sequence[int] = ()) -> None:
        """`known` are the features that have a weight of their own, in rising order."""
        super().__init__()
        self._encoder = frozen_encoder(vectors) if width else None
        # The background: how speakers in general talk.
        self.register_buffer("counts", torch.zeros(FEATURES))
        self.register_buffer("lines", torch.ones(()))
        self.register_buffer("origin", torch.zeros(width))
        self.register_buffer("whitening", torch.eye(width))
        # All are logarithms of factors on a usual value, so zero is a fair start.
        # For a feature: its weight, and the prior counts of a speaker's rate and of a group's.
        self.of_family = nn.Parameter(torch.zeros(FAMILIES, 3))
        self.of_band = nn.Parameter(torch.zeros(_BANDS, 3))
        self.register_buffer("known", torch.tensor(known, dtype=torch.long))
        self.of_feature = nn.Parameter(torch.zeros(len(known)))
        # For the embedding's axes, by octave of their rank: the weight, and speakers' variance.
        self.of_axes = nn.Parameter(torch.zeros(2))
        self.of_octave = nn.Parameter(torch.zeros(width.bit_length() + 1, 2))
        self.fading = nn.Parameter(torch.zeros(2))  # The lines of a bag are not independent.

    @classmethod
    def pretrained(cls, vectors: str, width: int) -> Self:
        weights = load_file(PRETRAINED)
        style = cls(vectors, width, weights["known"].tolist())
        style.load_state_dict(weights, strict=False)
        style.of_feature.requires_grad_(False)  # One script has too few speakers to better them.
        return style

    def prototypes(self, lines: Sequence[str]) -> Prototypes:
        """One for each line."""
        vectors = self._encoder.layer_means(lines) if self._encoder else torch.zeros(len(lines), 0)
        return Prototypes(vectors.numpy(), count_features(lines), np.ones(len(lines), np.float32))

    def fit_background(self, lines: Prototypes) -> None:
        """Take the background rates of features from these lines."""
        self.counts = torch.tensor(np.asarray(lines.counts.sum(0))[0])
        self.lines = torch.tensor(float(lines.lines.sum()))

    def fit_whitening(self, lines: Prototypes) -> None:
        """Find the axes along which these lines vary, and give each about the same variance."""
        vectors = torch.tensor(lines.embeddings)
        if vectors.shape[1]:
            self.origin, self.whitening = vectors.mean(0), whitening(vectors)

    def embeddings(self, prototypes: Prototypes) -> Tensor:
        """[bags, width]."""
        means = torch.tensor(prototypes.embeddings / prototypes.lines[:, None], dtype=torch.float32)
        return (means - self.origin) @ self.whitening

    def scaled(self, prototypes: Prototypes) -> Tensor:
        """The embeddings, with each axis as long as it is telling."""
        weights, spread = self._axes()
        return self.embeddings(prototypes) * (weights * spread).sqrt()

    def profile(self, personas: Prototypes, counted: csr_matrix | None = None) -> Profile:
        """Each persona against what the group has in common: its show's topics and spelling.

        `counted` are features to take out of the background, which has to be of other lines.
        """
        shared = 1 - 1 / len(personas.lines)  # One persona alone shows nothing in common.
        points, lines = self.embeddings(personas), torch.tensor(personas.lines)[:, None]
        centre, spread = shared * points.mean(0), self._axes()[1]
        variances = spread / (1 + lines * spread)
        means = (points - centre) * lines * variances
        return Profile(*self._poisson_terms(personas, shared, counted), centre, means, variances)

    def log_ratios(self, profile: Profile, bags: Prototypes) -> Tensor:
        """[bags, 2, personas]: nats for a persona over its group, by stylometry and embedding."""
        starts = range(0, len(bags.lines), _BAGS_AT_ONCE)
        parts = (bags.rows(slice(start, start + _BAGS_AT_ONCE)) for start in starts)
        return torch.cat([self._log_ratios(profile, part) for part in parts])

    def _log_ratios(self, profile: Profile, bags: Prototypes) -> Tensor:
        used = bags.counts[:, profile.columns].tocoo()
        places = torch.tensor(np.stack([used.row, used.col]))
        uses = torch.sparse_coo_tensor(places, used.data, used.shape, check_invariants=False)
        chances = torch.tensor(family_totals(bags.counts))
        by_stylometry = torch.sparse.mm(uses, profile.gains.T) - chances @ profile.costs.T

        (weights, spread), lines = self._axes(), torch.tensor(bags.lines)[:, None]
        points = self.embeddings(bags) - profile.centre
        by_embedding = torch.zeros_like(by_stylometry)
        for size in lines.unique():
            own = lines[:, 0] == size
            anyone = _gaussian_nll(points[own], torch.zeros(1, 1), spread[None] + 1 / size, weights)
            each = _gaussian_nll(points[own], profile.means, profile.variances + 1 / size, weights)
            by_embedding = by_embedding.index_put((own,), anyone - each)
        fading = (lines / _USUAL_BAG) ** (-self.fading / 4)
        return torch.stack([by_stylometry, by_embedding], dim=1) * fading[..., None]

    def _axes(self) -> tuple[Tensor, Tensor]:
        """Each axis's weight, and the variance between speakers over that within one."""
        octaves = (torch.arange(len(self.origin)) + 2).log2().long() - 1
        factors = (self.of_axes + self.of_octave[octaves] / 2).exp()
        return _AXIS_WEIGHT * factors[:, 0], _SPREAD * factors[:, 1]

    def _poisson_terms(
        self, personas: Prototypes, shared: float, counted: csr_matrix | None
    ) -> tuple[np.ndarray, Tensor, Tensor]:
        """A Poisson rate for each persona and feature, under a Gamma prior at the group's rate."""
        features = _commonest(personas.counts, _MOST_CELLS // len(personas.lines))
        family = torch.tensor(family_of(features)).long()
        uses = torch.tensor(personas.counts[:, features].toarray())
        chances = torch.tensor(family_totals(personas.counts))[:, family]
        known = self.counts[features]
        if counted is not None:
            known = (known - torch.tensor(counted[:, features].toarray()).sum(0)).clamp(min=0)
        background = (known + 0.5) / (self.counts.view(FAMILIES, -1).sum(1)[family] + 1)

        band = _band((known + 0.5) / self.lines, uses.sum(0), personas.lines.sum())
        weight, own_prior, prior = (self.of_family[family] + self.of_band[band]).exp().T
        weight = _WEIGHT * weight * self._own_weights(features)
        own_prior, prior = _OWN_PRIOR * own_prior, _PRIOR * prior
        rates = (shared * uses.sum(0) + prior) / (shared * chances.sum(0) + prior / background)
        ratios = (uses + own_prior) / (chances * rates + own_prior)
        costs = torch.zeros(len(uses), FAMILIES).index_add(1, family, weight * rates * (ratios - 1))
        return features, weight * ratios.log(), costs

    def _own_weights(self, features: np.ndarray) -> Tensor:
        logs = torch.zeros(FEATURES).index_copy(0, self.known, self.of_feature)
        return logs[features].exp()


def _band(background: Tensor, uses: Tensor, lines: float) -> Tensor:
    """By how often a usual enrolment holds each feature: a band for each factor of about three.

    `background` is in uses a line. The group's own `uses` count too, as a show has its own words.
    """
    often = background + 0.3 * uses / max(lines, 10 * _USUAL_ENROLMENT)
    return ((often * _USUAL_ENROLMENT).log() / 1.2 + _BANDS / 2).clamp(0, _BANDS - 1).long()


def _gaussian_nll(points: Tensor, means: Tensor, variances: Tensor, weights: Tensor) -> Tensor:
    """[points, means]: the weighted sum over axes of a Gaussian's negative log density."""
    precision = weights / variances
    fixed = (precision * means**2 + weights * variances.log()).sum(1)
    return (points**2 @ precision.T - 2 * points @ (precision * means).T + fixed) / 2


def _commonest(counts: csr_matrix, most: int) -> np.ndarray:
    """The columns that are used, or the `most` used ones."""
    features, place = np.unique(counts.indices, return_inverse=True)
    if len(features) <= most:
        return features
    return np.sort(features[np.argsort(-np.bincount(place, counts.data), kind="stable")[:most]])
