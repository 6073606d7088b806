"""What the local judge makes of a system's replies, on an evenly spaced sample of the prompts."""

import numpy as np
from scipy.stats import sem

from wellspoken.judges.base import FAULTS, outcome


def judged(judge, replies, baseline, count):
    """Mean quality, and the per cent with each fault. With a `baseline`, who won each prompt."""
    step = max(len(replies) // count, 1)
    ours = judge.assess(replies[::step][:count])
    figures = {"prompts": len(ours), "quality": np.mean([each.quality for each in ours])}
    for name in FAULTS:
        figures[name] = 100 * np.mean([name in {f.name for f in each.faults} for each in ours])
    if baseline is None:
        return figures
    pairs = list(zip(judge.assess(baseline[::step][:count]), ours, strict=True))
    votes = [outcome(old.quality, new.quality) for old, new in pairs]
    gains = [new.quality - old.quality for old, new in pairs]
    gain, margin = np.mean(gains), 1.96 * sem(gains)
    outcomes = {"won": votes.count(1), "lost": votes.count(-1), "tied": votes.count(0)}
    return figures | outcomes | {"gain": [gain, gain - margin, gain + margin]}
