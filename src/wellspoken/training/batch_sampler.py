"""Which examples make up each update. Fixed in advance, so that any run can be resumed exactly."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice

import numpy as np

from wellspoken.rendering.examples import Example
from wellspoken.training.config import TrainConfig

Update = list[int]

_UPDATES_SORTED_TOGETHER = 50


def plan(
    examples: Sequence[Example], config: TrainConfig, share: float, processes: int, stage: int = 0
) -> list[Update]:
    """The updates of a stage that has `share` of the run. Examples of like length go together."""
    passes = config.accumulation * processes
    lengths = _lengths(examples)
    epochs = (
        _epoch(lengths, config, passes, np.random.default_rng([config.seed, stage, epoch]))
        for epoch in count()
    )
    first = next(epochs)
    total = config.max_steps or (config.epochs or 1) * len(first)
    return list(islice(chain(first, chain.from_iterable(epochs)), max(round(share * total), 1)))


def replies_within(
    examples: Sequence[Example], config: TrainConfig, share: float, processes: int, stage: int
) -> list[int]:
    """The `Span.pair` of each reply that `share` of the run reaches, in the order of training."""
    rows = chain.from_iterable(plan(examples, config, share, processes, stage))
    return list(dict.fromkeys(span.pair for row in rows for span in examples[row].spans))


def split(update: Update, accumulation: int, processes: int, process: int) -> list[list[int]]:
    """This process's forward passes in an update."""
    parts = np.array_split(update, accumulation * processes)
    return [part.tolist() for part in parts[process::processes]]


def validation_batches(examples: Sequence[Example], config: TrainConfig) -> list[Update]:
    lengths = _lengths(examples)
    return list(_cut(np.argsort(lengths, kind="stable").tolist(), lengths, config, 1))


def _lengths(examples: Sequence[Example]) -> np.ndarray:
    return np.array([example.size for example in examples])


def _epoch(
    lengths: np.ndarray, config: TrainConfig, passes: int, random: np.random.Generator
) -> list[Update]:
    order = random.permutation(len(lengths))
    typical = config.batch_size or max((config.batch_tokens or 0) // int(lengths.mean()), 1)
    pool_size = typical * passes * _UPDATES_SORTED_TOGETHER
    updates: list[Update] = []
    for pool in np.split(order, range(pool_size, len(order), pool_size)):
        by_length = pool[np.argsort(lengths[pool], kind="stable")].tolist()
        updates += _cut(by_length, lengths, config, passes)
    # Every forward pass needs an example, so an update that is too small borrows some.
    filled = [u + np.resize(order, max(passes - len(u), 0)).tolist() for u in updates]
    return [filled[index] for index in random.permutation(len(filled))]


def _cut(
    shortest_first: list[int], lengths: np.ndarray, config: TrainConfig, passes: int
) -> Iterator[Update]:
    update: Update = []
    for index in shortest_first:
        most = config.batch_size or max((config.batch_tokens or 0) // lengths[index], 1)
        if len(update) >= most * passes:
            yield update
            update = []
        update.append(index)
    yield update
