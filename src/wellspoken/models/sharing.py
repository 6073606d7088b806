"""Work that the processes of a run divide among themselves, outside of an update."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from accelerate import PartialState
from accelerate.utils import gather_object

Item = TypeVar("Item")
Result = TypeVar("Result")


def shared_out(
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    """Each process works on a stretch of the items, and gets all the results, in order."""
    world = PartialState()
    size = -(-len(items) // world.num_processes)
    own = items[world.process_index * size :][:size]
    return gather_object(work(own) if own else [])
