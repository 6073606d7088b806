"""A trained persona model: its evidence, its roster, and the matcher that weighs them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wellspoken.errors import unknown
from wellspoken.personas.data.bags import Bag, own_text
from wellspoken.personas.data.cast import Cast
from wellspoken.personas.matching import Matcher
from wellspoken.personas.network.evidence import Evidence
from wellspoken.personas.network.lexical import Linear
from wellspoken.personas.style.prototypes import SpeakerIndex


@dataclass
class Model:
    evidence: Evidence
    vocabulary: list[str]
    cast: Cast
    roster: SpeakerIndex
    matcher: Matcher
    baseline: Linear
    held_out_recognition: dict[str, float] = field(default_factory=dict)  # by label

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
        """[bags, labels], given that each bag is of one of them."""
        return self.matcher.shares(self.roster, bags)[0]

    def baseline_scores(self, bags: Sequence[Bag]) -> np.ndarray:
        return self.baseline.scores(self.baseline.tfidf(map(own_text, bags)))
