"""Open-set speaker identification: a trained persona, an enrolled one, or a stranger.

Each classifier gives one view of a bag: the network, TF-IDF of what others say, the stylometric
classifier, and the style model's two log-likelihood ratios. Calibration fuses them for the trained
personas. Enrolled ones have only the style model.
"""

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy.special import logsumexp, softmax

from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.bags import Bag, averaging, has_scene, runs_of
from wellspoken.personas.network.lexical import Linear
from wellspoken.personas.network.network import Network
from wellspoken.personas.recipe import PersonaRecipe
from wellspoken.personas.style.classifier import StyleClassifier
from wellspoken.personas.style.model import Profile, StyleModel
from wellspoken.personas.style.prototypes import Prototypes, SpeakerIndex
from wellspoken.personas.style.stylometry import term_columns

# For enrolled personas. Chosen on validation speakers, as a guest's lines have more in common than
# the style model learns from episodes across a whole show.
_ENROLLED_WEIGHTS = np.array([1, 2])[:, None]  # of stylometry, and of the style embedding
_STRANGER_WEIGHT = 0.5  # How much of the evidence for a stranger counts for them too.
_ENROLLED_BIAS = 0.35  # nats
_AMONG_ENROLLED = 2 / 3  # Between two of them, those weights would be too sure.


class Matcher(Protocol):
    """Compares bags with the personas of a speaker index."""

    def prototypes(self, bags: Sequence[Bag]) -> Prototypes:
        """What the index keeps of each bag."""

    def match(
        self, index: SpeakerIndex, bags: Sequence[Bag]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Probabilities: [bags, personas] if it is one of them, and [bags] that it is none."""

    def embed(self, bag: Bag) -> np.ndarray:
        """The style embedding, which is empty if the model has none."""

    def similarities(self, index: SpeakerIndex, number: int) -> np.ndarray:
        """[personas], from -1 to 1."""

    def term_weights(self, index: SpeakerIndex, number: int, terms: Sequence[str]) -> np.ndarray:
        """[terms]: how much each word or pair of words speaks for a persona."""


@dataclass
class Ensemble:
    """The network, and linear models on the TF-IDF of some streams."""

    network: Network
    lexical: dict[str, Linear]  # by stream; they count only with the `lexical` setting

    @property
    def recipe(self) -> PersonaRecipe:
        return self.network.recipe

    def scores(self, bags: Sequence[Bag]) -> np.ndarray:
        """[bags, views, trained labels]: the network's logits, then each stream's scores."""
        views = [self.network.predict(bags).logits]
        for stream, linear in self.lexical.items() if self.recipe.lexical else ():
            texts = (getattr(snippet, stream) for bag in bags for snippet in bag)
            views.append(averaging(bags) @ linear.scores(texts))
        return np.stack(views, axis=1)


class Scores(NamedTuple):
    prototypes: Prototypes
    of_labels: np.ndarray  # [bags, views, trained labels]
    of_stranger: np.ndarray  # [bags, views, 2]: zero for a trained label, and the score for none


@dataclass
class Scorer:
    """Every view's scores, before they are calibrated."""

    ensemble: Ensemble
    style: StyleModel
    classifier: StyleClassifier
    _profiles: MutableMapping[SpeakerIndex, list[Profile]] = field(
        default_factory=WeakKeyDictionary
    )

    def prototypes(self, bags: Sequence[Bag]) -> Prototypes:
        return self._lines(bags).summed(runs_of(bags))

    def scores(self, index: SpeakerIndex, bags: Sequence[Bag]) -> Scores:
        lines, trained = self._lines(bags), index.trained
        prototypes = lines.summed(runs_of(bags))
        classes = averaging(bags) @ self.classifier.scores(lines.counts)
        ratios = self.style.log_ratios(self.profiles(index)[0], prototypes).numpy()
        own = [classes[:, None, :trained], ratios / prototypes.lines[:, None, None]]
        own = own if self.ensemble.recipe.lexical else []
        unlike = np.log(trained) - logsumexp(ratios.sum(1), axis=1)
        # Where training had no other speakers, the last class is a label, and this gets no weight.
        stranger = np.stack([unlike, classes[:, -1], -classes[:, :trained].max(1)], axis=1)
        return Scores(
            prototypes,
            np.concatenate([self.ensemble.scores(bags), *own], axis=1),
            np.stack([np.zeros_like(stranger), stranger], axis=2),
        )

    def profiles(self, index: SpeakerIndex) -> list[Profile]:
        """Of the trained personas; with any enrolled, also of those, and of them taken as one."""
        if index not in self._profiles:
            groups = [index.prototypes.rows(slice(index.trained))]
            if index.has_enrolled:
                enrolled = index.prototypes.rows(slice(index.trained, None))
                groups += [enrolled, enrolled.summed([range(len(enrolled.lines))])]
            self._profiles[index] = list(map(self.style.profile, groups))
        return self._profiles[index]

    def _lines(self, bags: Sequence[Bag]) -> Prototypes:
        return self.style.prototypes([snippet.own for bag in bags for snippet in bag])


class Calibrations(NamedTuple):
    in_scene: Calibration  # Which trained label, for a bag with narration or others' lines.
    alone: Calibration  # The same, for own lines only.
    stranger: Calibration  # Whether it is none of them.


# For `stranger`, where the script has too few other speakers to learn from.
BY_STYLE_ALONE = Calibration([1, 0, 0], [0, 0, 0], 1)


@dataclass
class StyleMatcher:
    """First whether it is a trained persona at all, and then which, or which enrolled one."""

    scorer: Scorer
    calibrations: Calibrations
    _cosines: MutableMapping[SpeakerIndex, np.ndarray] = field(default_factory=WeakKeyDictionary)

    def prototypes(self, bags: Sequence[Bag]) -> Prototypes:
        return self.scorer.prototypes(bags)

    def match(self, index: SpeakerIndex, bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray]:
        prototypes, of_labels, of_stranger = self.scorer.scores(index, bags)
        calibrated = self.calibrations
        trained = np.where(
            has_scene(bags)[:, None],
            calibrated.in_scene.logits(of_labels, prototypes.lines),
            calibrated.alone.logits(of_labels, prototypes.lines),
        )
        trained += np.log(index.trained) - logsumexp(trained, axis=1, keepdims=True)
        none = np.diff(calibrated.stranger.logits(of_stranger, prototypes.lines), axis=1)
        enrolled = np.zeros((len(bags), 0))
        if index.has_enrolled:
            style, (_, *profiles) = self.scorer.style, self.scorer.profiles(index)
            each, together = (
                (_ENROLLED_WEIGHTS * style.log_ratios(p, prototypes).numpy()).sum(1)
                for p in profiles
            )
            # What they have in common is their show's, and so a stranger's from it too.
            none = _STRANGER_WEIGHT * none + (1 - 1 / each.shape[1]) * together
            best = each.max(1, keepdims=True)
            enrolled = none + _ENROLLED_BIAS + best + _AMONG_ENROLLED * (each - best)
        logits = np.hstack([trained, enrolled])
        return softmax(logits, axis=1), softmax(np.hstack([logits, none]), axis=1)[:, -1]

    def embed(self, bag: Bag) -> np.ndarray:
        return self.scorer.style.scaled(self.prototypes([bag]))[0].numpy()

    def similarities(self, index: SpeakerIndex, number: int) -> np.ndarray:
        """The mean of two cosines, by embedding and by stylometry, about all personas' mean."""
        if index not in self._cosines:
            _, counts, lines = index.prototypes
            rates = counts.multiply(1 / lines[:, None]).tocsr().sqrt()
            points = self.scorer.style.scaled(index.prototypes).numpy()
            grams = [(rates @ rates.T).toarray(), *([points @ points.T] if points.size else [])]
            self._cosines[index] = np.mean(list(map(_centred_cosines, grams)), axis=0)
        return self._cosines[index][number]

    def term_weights(self, index: SpeakerIndex, number: int, terms: Sequence[str]) -> np.ndarray:
        group, row = (0, number) if number < index.trained else (1, number - index.trained)
        profile, columns = self.scorer.profiles(index)[group], term_columns(terms)
        places = np.searchsorted(profile.columns, columns).clip(max=len(profile.columns) - 1)
        gains = profile.gains[row, torch.tensor(places)].numpy()
        return gains * (profile.columns[places] == columns)


def _centred_cosines(gram: np.ndarray) -> np.ndarray:
    centred = gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean()
    lengths = np.sqrt(centred.diagonal().clip(min=1e-12))
    return (centred / lengths / lengths[:, None]).clip(-1, 1)
