"""Trained personas, enrolled ones and nobody, on one scale."""

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy.special import logsumexp, softmax

from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.bags import Bag, has_scene, runs_of
from wellspoken.personas.network.evidence import Evidence, averaging
from wellspoken.personas.style.classifier import Habits
from wellspoken.personas.style.model import Profile, Style
from wellspoken.personas.style.prototypes import Prototypes, SpeakerIndex
from wellspoken.personas.style.stylometry import word_marks

# Chosen on validation speakers. A guest's lines share more than episodes across a show teach.
_TRUST = np.array([1, 2])[:, None]  # in an enrolled persona's marks, and in its embedding
_STRANGENESS, _HEAD_START = 0.5, 0.35  # Its share of the evidence for a stranger, and nats.
_AMONG_ENROLLED = 2 / 3  # Between two of them, that trust would be too sure.


class Matcher(Protocol):
    def keys(self, bags: Sequence[Bag]) -> Prototypes:
        """What the roster keeps of each bag."""

    def shares(
        self, roster: SpeakerIndex, bags: Sequence[Bag]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """[bags, personas] if it is one of them, and [bags] that it is none, if that is known."""

    def similarities(self, roster: SpeakerIndex, number: int) -> np.ndarray:
        """[personas], from -1 to 1."""

    def pull(self, roster: SpeakerIndex, number: int, terms: Sequence[str]) -> np.ndarray:
        """[terms]: how much each word or pair of words tells of an enrolled persona."""


class Views(NamedTuple):
    keys: Prototypes
    of_labels: np.ndarray  # [bags, views, trained labels]
    of_stranger: np.ndarray  # [bags, views, 2]: zero for a trained label, and the score for none


@dataclass
class StyleViews:
    """The evidence before it is calibrated."""

    evidence: Evidence
    style: Style
    habits: Habits
    _profiles: MutableMapping[SpeakerIndex, list[Profile]] = field(
        default_factory=WeakKeyDictionary
    )

    def keys(self, bags: Sequence[Bag]) -> Prototypes:
        return self._lines(bags).summed(runs_of(bags))

    def of(self, roster: SpeakerIndex, bags: Sequence[Bag]) -> Views:
        lines, trained = self._lines(bags), roster.trained
        keys = lines.summed(runs_of(bags))
        habits = averaging(bags) @ self.habits.scores(lines.wordings)
        ratios = self.style.ratios(self.profiles(roster)[0], keys).numpy()
        own = [habits[:, None, :trained], ratios / keys.lines[:, None, None]]
        own = own if self.evidence.recipe.lexical else []
        unlike = np.log(trained) - logsumexp(ratios.sum(1), axis=1)
        # Where training had no other speakers, the last class is a label, and this gets no weight.
        stranger = np.stack([unlike, habits[:, -1], -habits[:, :trained].max(1)], axis=1)
        return Views(
            keys,
            np.concatenate([self.evidence.views(bags), *own], axis=1),
            np.stack([np.zeros_like(stranger), stranger], axis=2),
        )

    def profiles(self, roster: SpeakerIndex) -> list[Profile]:
        """Of the trained personas; with any enrolled, also of those, and of them taken as one."""
        if roster not in self._profiles:
            groups = [roster.keys.rows(slice(roster.trained))]
            if roster.has_enrolled:
                enrolled = roster.keys.rows(slice(roster.trained, None))
                groups += [enrolled, enrolled.summed([range(len(enrolled.lines))])]
            self._profiles[roster] = list(map(self.style.profile, groups))
        return self._profiles[roster]

    def _lines(self, bags: Sequence[Bag]) -> Prototypes:
        return self.style.keys([snippet.own for bag in bags for snippet in bag])


class Calibrations(NamedTuple):
    in_scene: Calibration
    alone: Calibration
    stranger: Calibration


# For `stranger`, where the script has too few other speakers to learn from.
BY_STYLE_ALONE = Calibration([1, 0, 0], [0, 0, 0], 1)


@dataclass
class StyleMatcher:
    """First whether it is a trained persona at all, and then which, or which enrolled one."""

    views: StyleViews
    calibrations: Calibrations
    _cosines: MutableMapping[SpeakerIndex, np.ndarray] = field(default_factory=WeakKeyDictionary)

    def keys(self, bags: Sequence[Bag]) -> Prototypes:
        return self.views.keys(bags)

    def shares(self, roster: SpeakerIndex, bags: Sequence[Bag]) -> tuple[np.ndarray, np.ndarray]:
        (keys, of_labels, of_stranger), calibrated = self.views.of(roster, bags), self.calibrations
        trained = np.where(
            has_scene(bags)[:, None],
            calibrated.in_scene.logits(of_labels, keys.lines),
            calibrated.alone.logits(of_labels, keys.lines),
        )
        trained += np.log(roster.trained) - logsumexp(trained, axis=1, keepdims=True)
        none = np.diff(calibrated.stranger.logits(of_stranger, keys.lines), axis=1)
        enrolled = np.zeros((len(bags), 0))
        if roster.has_enrolled:
            style, (_, *profiles) = self.views.style, self.views.profiles(roster)
            each, together = ((_TRUST * style.ratios(p, keys).numpy()).sum(1) for p in profiles)
            # What they have in common is their show's, and so a stranger's from it too.
            none = _STRANGENESS * none + (1 - 1 / each.shape[1]) * together
            best = each.max(1, keepdims=True)
            enrolled = none + _HEAD_START + best + _AMONG_ENROLLED * (each - best)
        logits = np.hstack([trained, enrolled])
        return softmax(logits, axis=1), softmax(np.hstack([logits, none]), axis=1)[:, -1]

    def similarities(self, roster: SpeakerIndex, number: int) -> np.ndarray:
        """The mean of two cosines, of embeddings and of marks, about the mean of all personas."""
        if roster not in self._cosines:
            rates = roster.keys.wordings.multiply(1 / roster.keys.lines[:, None]).tocsr().sqrt()
            points = self.views.style.scaled(roster.keys).numpy()
            grams = [(rates @ rates.T).toarray(), *([points @ points.T] if points.size else [])]
            self._cosines[roster] = np.mean(list(map(_centred_cosines, grams)), axis=0)
        return self._cosines[roster][number]

    def pull(self, roster: SpeakerIndex, number: int, terms: Sequence[str]) -> np.ndarray:
        profile, marks = self.views.profiles(roster)[1], word_marks(terms)
        places = np.searchsorted(profile.marks, marks).clip(max=len(profile.marks) - 1)
        gains = profile.gains[number - roster.trained, torch.tensor(places)].numpy()
        return gains * (profile.marks[places] == marks)


def _centred_cosines(gram: np.ndarray) -> np.ndarray:
    centred = gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean()
    lengths = np.sqrt(centred.diagonal().clip(min=1e-12))
    return (centred / lengths / lengths[:, None]).clip(-1, 1)
