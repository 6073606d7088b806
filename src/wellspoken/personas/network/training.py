"""Training the network on random bags, and keeping the epoch that validates best."""

import random
from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import torch

from wellspoken.personas.data.bags import Bag, Validation, alone, by_speaker
from wellspoken.personas.data.snippets import Snippet
from wellspoken.personas.network.network import Network
from wellspoken.terminal import note, track

_FEWEST_UPDATES_AN_EPOCH = 20
_FEWEST_UPDATES = 200  # With many labels and few lines, validation is flat at first.
# Users also ask about a line or two, and about lines without their scene.
_SHARE_SMALLER, _SHARE_ALONE = 0.2, 0.25


def train_network(network: Network, snippets: Sequence[Snippet], validation: Validation) -> None:
    numbers = validation.numbers
    recipe, sampler = network.recipe, _BagSampler(snippets, numbers, network.recipe.seed)
    updates = max(len(snippets) // (recipe.snippets * recipe.batch_size), _FEWEST_UPDATES_AN_EPOCH)
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
    best, best_epoch, kept = -np.inf, 0, {}
    for epoch in range(1, recipe.epochs + 1):
        network.train()
        for _ in track(range(updates), f"Epoch {epoch}", "updates"):
            bags = [sampler.bag(recipe.snippets) for _ in range(recipe.batch_size)]
            output = network(bags)
            labels = torch.tensor([numbers[bag[0].speaker] for bag in bags], device=output.z.device)
            optimiser.zero_grad()
            network.loss(output, labels).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            if network.memory is not None:
                network.memory.write(output.z, labels)
        accuracy = validation.accuracy(network.predict(validation.bags).logits)
        note(f"Validation, epoch {epoch}: the network alone is right {accuracy:.1%} of the time.")
        if accuracy > best:
            best, best_epoch, kept = accuracy, epoch, deepcopy(network.state_dict())
        elif epoch - best_epoch >= recipe.patience and epoch * updates >= _FEWEST_UPDATES:
            break
    network.load_state_dict(kept)


class _BagSampler:
    """Every label is as likely; within one, a speaker is as likely as they are talkative."""

    def __init__(self, snippets: Sequence[Snippet], numbers: Mapping[str, int], seed: int) -> None:
        self.random, self.lines = random.Random(seed), by_speaker(snippets)
        speakers: dict[int, list[str]] = {}
        for snippet in snippets:
            speakers.setdefault(numbers[snippet.speaker], []).append(snippet.speaker)
        self.labels = list(speakers.values())

    def bag(self, size: int) -> Bag:
        lines = self.lines[self.random.choice(self.random.choice(self.labels))]
        if self.random.random() < _SHARE_SMALLER:
            size = self.random.randint(1, size)
        bag = self.random.sample(lines, min(size, len(lines)))
        return alone(bag) if self.random.random() < _SHARE_ALONE else bag
