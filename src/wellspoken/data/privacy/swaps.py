"""The list of what was swapped, for a person to review. It holds the originals."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from wellspoken.data.files.text import write_csv


class Swap(NamedTuple):
    conversation: int  # Counted from 1.
    kind: str
    original: str
    stand_in: str


def write_swaps(swaps: Iterable[Swap], path: str | Path) -> None:
    write_csv([Swap._fields, *swaps], Path(path))
