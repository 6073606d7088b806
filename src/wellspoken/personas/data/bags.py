"""Bags, and the validation split.

A bag is a few snippets of one speaker, which are classified together.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np
from scipy.sparse import csr_matrix

from wellspoken.errors import InputError
from wellspoken.personas.data.cast import Cast
from wellspoken.personas.data.snippets import Snippet
from wellspoken.personas.recipe import Unit
from wellspoken.terminal import note

Bag = Sequence[Snippet]

_HELD_OUT, _MOST_HELD_OUT = 0.12, 0.5
_STRETCH = 4

_CALIBRATED_SIZES = (1, 2, 4, 8, 16, 32)
_BAGS_OF_EACH_SIZE, _BAGS_TO_VALIDATE = 200, 1000


def by_speaker(snippets: Iterable[Snippet]) -> dict[str, list[Snippet]]:
    grouped = defaultdict(list)
    for snippet in snippets:
        grouped[snippet.speaker].append(snippet)
    return dict(grouped)


def make_bags(snippets: Iterable[Snippet], size: int, seed: int = 0) -> list[Bag]:
    """Full bags, with no snippet in two. What is left over of each speaker is not used."""
    draw = random.Random(seed)
    shuffled = (draw.sample(own, len(own)) for own in by_speaker(snippets).values())
    return [own[end - size : end] for own in shuffled for end in range(size, len(own) + 1, size)]


def alone(bag: Bag) -> list[Snippet]:
    """The speaker's own lines, without their surroundings."""
    return [snippet._replace(narration="", others="") for snippet in bag]


def has_scene(bags: Iterable[Bag]) -> np.ndarray:
    return np.array([any(s.narration or s.others for s in bag) for bag in bags])


def own_text(bag: Bag) -> str:
    return "\n".join(snippet.own for snippet in bag)


def runs_of(bags: Iterable[Bag]) -> list[range]:
    """Where each bag's snippets stand among those of all the bags."""
    return [range(*ends) for ends in pairwise(accumulate(map(len, bags), initial=0))]


def parts_of(bag: Bag, size: int) -> list[Bag]:
    """Nearly equal runs of at most `size` snippets."""
    count = -(-len(bag) // size)
    return [bag[len(bag) * i // count : len(bag) * (i + 1) // count] for i in range(count)]


def averaging(groups: Sequence[Sequence[object]]) -> csr_matrix:
    """The matrix that turns a row for each member into a mean for each group."""
    sizes = np.array([len(group) for group in groups])
    shares = np.repeat(1 / sizes, sizes).astype(np.float32)
    return csr_matrix((shares, np.arange(sizes.sum()), np.append(0, sizes.cumsum())))


def hold_out(
    snippets: Sequence[Snippet], cast: Cast, unit: Unit | None, seed: int
) -> tuple[list[Snippet], list[Snippet]]:
    """Training and validation snippets. Every label keeps at least half its lines to train on."""
    speakers = list(by_speaker(snippets))
    shared = len({cast.label(speaker) for speaker in speakers}) < len(speakers)
    asked, unit = unit, unit or ("conversation" if not shared else "group")
    keys: dict[Unit, list[Hashable]] = {
        "conversation": [snippet.conversation for snippet in snippets],
        "speaker": [snippet.speaker for snippet in snippets],
        "group": [cast.group(snippet.speaker) for snippet in snippets],
    }
    labels = [cast.label(snippet.speaker) for snippet in snippets]
    held, named = _held(keys[unit], labels, seed), unit if cast.groups or not shared else "speaker"
    if len({label for label, out in zip(labels, held, strict=True) if out}) < 2:
        if asked:
            raise InputError(
                f"Too few {asked}s share a label to hold some out. Choose another --split-by, "
                "or give --valid."
            )
        note(f"There are too few {named}s to hold some out, so validation will be optimistic.")
        held = _held([index // _STRETCH for index in range(len(snippets))], labels, seed)
    if not any(held):
        raise InputError("There are too few lines to hold any out. Give more, or give --valid.")
    note(f"Holding out {sum(held):,} lines for validation.")
    train, valid = ([s for s, h in zip(snippets, held, strict=True) if h == out] for out in (0, 1))
    return train, valid


def _held(units: Sequence[Hashable], labels: Sequence[str | None], seed: int) -> list[bool]:
    """Take units in random order, while they hold a label that is still short of its share."""
    contents: dict[Hashable, Counter[str | None]] = defaultdict(Counter)
    for unit, label in zip(units, labels, strict=True):
        contents[unit][label] += 1
    totals, chosen = Counter(labels), set()
    taken: Counter[str | None] = Counter()
    for unit in random.Random(seed).sample(list(contents), len(contents)):
        lines = contents[unit]
        wanted = any(taken[label] < _HELD_OUT * totals[label] for label in lines)
        if wanted and all(taken[k] + n <= _MOST_HELD_OUT * totals[k] for k, n in lines.items()):
            chosen.add(unit)
            taken += lines
    return [unit in chosen for unit in units]


class Validation:
    """Held-out bags of `size` snippets. `numbers` has each speaker's label."""

    def __init__(self, snippets: Sequence[Snippet], numbers: Mapping[str, int], size: int) -> None:
        self.snippets, self.numbers = snippets, numbers
        self.bags = self.bags_of(size) or list(by_speaker(snippets).values())[:_BAGS_TO_VALIDATE]

    def bags_of(self, size: int) -> list[Bag]:
        return _at_most(make_bags(self.snippets, size), _BAGS_TO_VALIDATE)

    def labels(self, bags: Sequence[Bag]) -> np.ndarray:
        return np.array([self.numbers[bag[0].speaker] for bag in bags])

    def accuracy(self, scores: np.ndarray) -> float:
        """`scores` is [self.bags, labels]."""
        return float(np.mean(scores.argmax(1) == self.labels(self.bags)))

    def accuracy_of_lines(self, scores: np.ndarray) -> float:
        """`scores` has a row for each snippet of each bag, and a bag takes their mean."""
        return self.accuracy(averaging(self.bags) @ scores)


def of_each_size(snippets: Sequence[Snippet]) -> list[Bag]:
    """Bags of 1 to 32 snippets, to calibrate on."""
    sized = (make_bags(snippets, size, seed=size) for size in _CALIBRATED_SIZES)
    return [bag for each in sized for bag in _at_most(each, _BAGS_OF_EACH_SIZE)]


def _at_most(bags: Sequence[Bag], count: int) -> list[Bag]:
    return random.Random(0).sample(bags, min(count, len(bags)))
