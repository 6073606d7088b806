"""A trained persona model: the network, the lexical features and the roster, calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_matrix

from wellspoken.errors import unknown
from wellspoken.personas.bags import Bag, alone
from wellspoken.personas.calibration import Calibration
from wellspoken.personas.cast import Cast
from wellspoken.personas.lexical import Linear
from wellspoken.personas.network import Network
from wellspoken.personas.recipe import PersonaRecipe
from wellspoken.personas.roster import Keys, Roster

_SNIPPETS_AT_ONCE = 512


class Calibrations(NamedTuple):
    in_scene: Calibration
    alone: Calibration
    roster: Calibration


@dataclass
class Evidence:
    """The uncalibrated parts."""

    network: Network
    lexical: dict[str, Linear]  # by stream; without the `lexical` setting, only for the roster

    @property
    def recipe(self) -> PersonaRecipe:
        return self.network.recipe

    def views(self, bags: Sequence[Bag]) -> np.ndarray:
        """[bags, views, labels]: the network's logits, then each stream's lexical scores."""
        views = [read(self.network, bags)[1]]
        for stream, linear in self.lexical.items() if self.recipe.lexical else ():
            features = linear.tfidf(getattr(snippet, stream) for bag in bags for snippet in bag)
            views.append(averaging(bags) @ linear.scores(features))
        return np.stack(views, axis=1)

    def keys(self, bags: Sequence[Bag]) -> Keys:
        features = self.lexical["own"].tfidf(snippet.own for bag in bags for snippet in bag)
        return Keys(read(self.network, list(map(alone, bags)))[0], averaging(bags) @ features)


@dataclass
class Model:
    evidence: Evidence
    vocabulary: list[str]
    cast: Cast
    roster: Roster
    calibrations: Calibrations
    baseline: Linear

    @property
    def labels(self) -> list[str]:
        return self.roster.names

    def number(self, name: str, cast: Cast | None = None) -> int | None:
        """Which label `name` has, or is."""
        numbers = {label.casefold(): number for number, label in enumerate(self.labels)}
        label = (cast or self.cast).label(name.strip()) or name.strip()
        return numbers.get(label.casefold())

    def known(self, name: str) -> int:
        if (number := self.number(name)) is None:
            raise unknown("persona", name, self.labels)
        return number

    def probabilities(self, bags: Sequence[Bag]) -> np.ndarray:
        """[bags, labels]. The roster gives enrolled personas their share, and the rest is split."""
        views, sizes = self.evidence.views(bags), np.array([len(bag) for bag in bags])
        in_scene = np.array([any(s.narration or s.others for s in bag) for bag in bags])
        trained = np.where(
            in_scene[:, None],
            self.calibrations.in_scene.probabilities(views, sizes),
            self.calibrations.alone.probabilities(views, sizes),
        )
        if len(self.labels) == self.roster.trained:
            return trained
        similarities = self.roster.similarities(self.evidence.keys(bags))
        shares = self.calibrations.roster.probabilities(similarities[:, None], sizes)
        rest, enrolled = np.split(shares, [self.roster.trained], axis=1)
        return np.hstack([trained * rest.sum(1, keepdims=True), enrolled])

    def baseline_scores(self, bags: Sequence[Bag]) -> np.ndarray:
        return self.baseline.scores(self.baseline.tfidf(map(own_text, bags)))


@torch.no_grad()
def read(network: Network, bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray]:
    """Embeddings and logits. A large bag is the mean of its parts of the size trained on."""
    split = [parts_of(bag, network.recipe.snippets) for bag in bags]
    parts = [part for each in split for part in each]
    step = max(_SNIPPETS_AT_ONCE // network.recipe.snippets, 1)
    outputs = [network.eval()(parts[start : start + step]) for start in range(0, len(parts), step)]
    z = torch.cat([output.z for output in outputs]).cpu().numpy()
    logits = torch.cat([output.logits for output in outputs]).cpu().numpy()
    return averaging(split) @ z, averaging(split) @ logits


def parts_of(bag: Bag, size: int) -> list[Bag]:
    """Nearly equal runs of at most `size` snippets."""
    count = -(-len(bag) // size)
    return [bag[len(bag) * i // count : len(bag) * (i + 1) // count] for i in range(count)]


def averaging(groups: Sequence[Sequence[object]]) -> csr_matrix:
    """The matrix that turns a row for each member into a mean for each group."""
    sizes = np.array([len(group) for group in groups])
    shares = np.repeat(1 / sizes, sizes).astype(np.float32)
    return csr_matrix((shares, np.arange(sizes.sum()), np.append(0, sizes.cumsum())))


def own_text(bag: Bag) -> str:
    return "\n".join(snippet.own for snippet in bag)
