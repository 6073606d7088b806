"""How often a speaker is named from a few of their lines: the score that a voice aims at."""

from typing import NamedTuple

import numpy as np

_LINES, _BAGS, _RESAMPLES = 8, 200, 20


class Recognition(NamedTuple):
    """The mean over speakers, so that a caricature of one makes up for no other's want of voice."""

    rate: float
    error: float  # The standard error, from resampling the lines.

    @classmethod
    def of(cls, logs: np.ndarray, speakers: np.ndarray) -> "Recognition":
        """`logs` is [lines, personas], their log probabilities; `speakers` is [lines]."""
        draw = np.random.default_rng(0)
        lines = {speaker: logs[speakers == speaker] for speaker in np.unique(speakers)}

        def rate(resampled: bool) -> float:
            rates = []
            for speaker, own in lines.items():
                pool = draw.choice(own, len(own)) if resampled else own
                bags = draw.choice(pool, (_BAGS, _LINES)).sum(1)
                rates.append(np.mean(bags.argmax(1) == speaker))
            return float(np.mean(rates))

        return cls(rate(False), float(np.std([rate(True) for _ in range(_RESAMPLES)])))
