"""Learn the style model's weight for each feature from IRC's authors, and put it in the package.

    python benchmarks/personas/pretrain.py DATA_FOLDER

In an episode, each of some authors is enrolled from some days and named from others. All wrote
about Ubuntu, and each about something else every day, so a feature's topic gains it no weight.
"""

import random
import sys
from itertools import accumulate, chain, count, islice
from pathlib import Path

import corpora
import numpy as np
import torch
from safetensors.torch import save_file

from wellspoken.personas.style.model import PRETRAINED, StyleModel

EPISODES, AUTHORS, LEARNING_RATE, PENALTY = 200, 32, 0.08, 7.5e-5
FEWEST_LINES = 3  # On an author's second day.
FEWEST_USERS = 10  # Of a feature. A rarer one could be one person's name or secret.


def two_bags(days, draw):
    """The days are parted where that is most even."""
    days = draw.sample(days, len(days))
    lines = list(chain(*days))
    border = min(accumulate(map(len, days[:-1])), key=lambda end: abs(2 * end - len(lines)))
    return [
        draw.sample(s, min(corpora.IRC_LINES, len(s))) for s in (lines[:border], lines[border:])
    ]


def second_day(days):
    return sorted([0, *map(len, days)])[-2]


def main(data):
    authors = corpora.irc_authors(Path(data))["train"].values()
    authors, rows = [days for days in authors if second_day(days) >= FEWEST_LINES], count()
    lines = StyleModel("", 0).prototypes([line for days in authors for line in chain(*days)])
    authors = [[list(islice(rows, len(day))) for day in days] for days in authors]
    users = lines.summed([list(chain(*days)) for days in authors]).counts.getnnz(0)
    style, draw = StyleModel("", 0, np.flatnonzero(users >= FEWEST_USERS)), random.Random(0)
    style.fit_background(lines)

    shared = {"params": [style.of_family, style.of_band], "lr": LEARNING_RATE / 2}
    optimiser = torch.optim.Adam([{"params": [style.of_feature]}, shared], LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, EPISODES)
    for _ in range(EPISODES):
        authors.sort(key=lambda days: draw.expovariate(min(second_day(days), corpora.IRC_LINES)))
        given, asked = zip(*(two_bags(days, draw) for days in authors[:AUTHORS]), strict=True)
        counted = lines.summed([list(chain(*given, *asked))]).counts
        ratios = style.log_ratios(style.profile(lines.summed(given), counted), lines.summed(asked))
        loss = torch.nn.functional.cross_entropy(ratios[:, 0], torch.arange(AUTHORS))
        optimiser.zero_grad()
        (loss + PENALTY * style.of_feature.square().sum()).backward()
        optimiser.step()
        schedule.step()

    weights = {n: getattr(style, n).detach().half() for n in ("of_family", "of_band", "of_feature")}
    save_file(weights | {"known": style.known.int()}, PRETRAINED)
    print(f"{len(style.known):,} features, {len(authors):,} authors, {len(lines.lines):,} lines")


if __name__ == "__main__":
    main(*sys.argv[1:])
