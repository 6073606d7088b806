"""A trained persona model: whom it takes a bag of lines to be from, and on which words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from wellspoken.errors import unknown
from wellspoken.personas.data.bags import Bag, own_text, parts_of
from wellspoken.personas.data.cast import Cast
from wellspoken.personas.matching import Ensemble, Matcher
from wellspoken.personas.network.lexical import Linear, terms
from wellspoken.personas.style.prototypes import SpeakerIndex

_WORDS_SHOWN = 3


@dataclass
class PersonaModel:
    ensemble: Ensemble
    vocabulary: list[str]  # of a GRU encoder
    cast: Cast
    index: SpeakerIndex
    matcher: Matcher
    baseline: Linear
    held_out_recognition: dict[str, float] = field(default_factory=dict)  # by label

    @property
    def labels(self) -> list[str]:
        return self.index.names

    def number(self, name: str, cast: Cast | None = None) -> int | None:
        """Which label `name` has, or is."""
        numbers = {label.casefold(): number for number, label in enumerate(self.labels)}
        label = (cast or self.cast).label(name.strip()) or name.strip()
        return numbers.get(label.casefold())

    def known(self, name: str) -> int:
        """As `number`, but an unknown name is an error."""
        if (number := self.number(name)) is None:
            raise unknown("persona", name, self.labels)
        return number

    def probabilities(self, bags: Sequence[Bag]) -> np.ndarray:
        """[bags, labels], given that each bag is of one of them."""
        return self.matcher.match(self.index, bags)[0]

    def baseline_scores(self, bags: Sequence[Bag]) -> np.ndarray:
        """[bags, trained labels], by the TF-IDF SVM."""
        return self.baseline.scores(map(own_text, bags))

    @torch.no_grad()
    def explain(self, bag: Bag, label: int) -> list[dict[str, Any]]:
        """Each line's share of the attention, its most attended words, and those for `label`."""
        network = self.ensemble.network.eval()
        parts, lines = parts_of(bag, network.recipe.snippets), []
        for part in parts:
            shares, word_weights = network([part]).attended["own"]
            for snippet, share, weights in zip(part, shares[0], word_weights, strict=True):
                words = network.encoder.words(snippet.own)
                lines.append(
                    {
                        "line": snippet.own,
                        "attention": float(share) / len(parts),
                        "attended_words": _top(words, weights[: len(words)].cpu().numpy()),
                        "telling_words": self._telling_words(snippet.own, label),
                    }
                )
        return lines

    def _telling_words(self, line: str, label: int) -> list[str]:
        said, counted = terms(line), self.ensemble.recipe.lexical or label >= self.index.trained
        return _top(said, self.matcher.term_weights(self.index, label, said)) if counted else []


def _top(words: list[str], weights: np.ndarray) -> list[str]:
    ranked = (words[index] for index in np.argsort(-weights, kind="stable") if weights[index] > 0)
    return list(dict.fromkeys(filter(None, ranked)))[:_WORDS_SHOWN]
