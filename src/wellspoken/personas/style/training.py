"""Training the style model on episodes: enrol a few speakers, then name them from other lines."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from wellspoken.personas.data.bags import by_speaker
from wellspoken.personas.data.snippets import NameMask, Snippet
from wellspoken.personas.network.encoders import frozen_encoder
from wellspoken.personas.style.model import StyleModel
from wellspoken.personas.style.prototypes import Prototypes
from wellspoken.terminal import track

_MOST_LINES, _FEWEST_LINES = 1500, 32  # of one speaker
_ENROLLED, _STRANGERS, _QUERIES = 8, 1, 4  # In an episode. The last are bags of each speaker.
_ENROLMENTS, _BAGS = (16, 16, 64, 64, 128), (4, 8, 16, 16)  # lines
_MOST_EPISODES, _LINES_AN_EPISODE = 200, 60
_LEARNING_RATE, _WEIGHT_DECAY = 0.04, 0.002


def train_style(script: Sequence[Snippet], vectors: str, seed: int) -> StyleModel:
    """`script` has all of the speakers, with or without a label: the more, the better."""
    draw = random.Random(seed)
    width = 0 if Path(vectors).is_file() else frozen_encoder(vectors).layer_means(["a"]).shape[1]
    style, lines, speakers = StyleModel.pretrained(vectors, width), list[str](), []
    for own in by_speaker(script).values():
        kept = sorted(draw.sample(range(len(own)), min(len(own), _MOST_LINES)))
        speakers.append(range(len(lines), len(lines) + len(kept)))
        lines += [own[place].own for place in kept]
    spoken = style.prototypes(lines)
    style.fit_whitening(spoken)
    speakers = [each for each in speakers if len(each) >= _FEWEST_LINES]
    if len(speakers) > 1 + _STRANGERS:
        mask = NameMask({snippet.speaker.casefold() for snippet in script})
        masked = style.prototypes(list(map(mask.spoken_names, lines)))
        style.fit_background(masked)
        _train(style, masked, speakers, draw)
    style.fit_background(spoken)
    return style.requires_grad_(False)


def _train(
    style: StyleModel, lines: Prototypes, speakers: list[range], draw: random.Random
) -> None:
    episodes = min(sum(map(len, speakers)) // _LINES_AN_EPISODE, _MOST_EPISODES)
    optimiser = torch.optim.Adam(style.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, episodes)
    for _ in track(range(episodes), "Learning style", "episodes"):
        optimiser.zero_grad()
        _episode_loss(style, lines, _episode_speakers(speakers, draw), draw).backward()
        optimiser.step()
        schedule.step()


def _episode_speakers(speakers: list[range], draw: random.Random) -> list[range]:
    """The talkative more often: a guest's lines are of one scene, and its topic gives them away."""
    drawn = sorted(speakers, key=lambda own: draw.expovariate(len(own)))[: _ENROLLED + _STRANGERS]
    return draw.sample(drawn, len(drawn))


def _episode_loss(
    style: StyleModel, lines: Prototypes, speakers: list[range], draw: random.Random
) -> Tensor:
    """A speaker is enrolled from one half of their lines, and asked about from the other."""
    enrolment, size = draw.choice(_ENROLMENTS), draw.choice(_BAGS)
    support, queries = [], []
    for own in speakers:
        first, second = draw.sample([own[: len(own) // 2], own[len(own) // 2 :]], 2)
        support.append(draw.sample(first, min(enrolment, len(first))))
        queries += [draw.sample(second, size) for _ in range(_QUERIES)]
    enrolled = support[:-_STRANGERS]
    counted = lines.summed([sorted({line for bag in (*enrolled, *queries) for line in bag})])
    profile = style.profile(lines.summed(enrolled), counted.counts)
    # The last column is for none of them, whose ratio to the group is 1.
    ratios = functional.pad(style.log_ratios(profile, lines.summed(queries)).sum(1), (0, 1))
    truth = torch.arange(len(speakers)).clamp(max=len(enrolled)).repeat_interleave(_QUERIES)
    return functional.cross_entropy(ratios, truth)
