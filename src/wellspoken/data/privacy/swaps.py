"""The list of what was swapped, for a person to review. It holds the originals."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from wellspoken.atomic import atomic_write

_FORMULA_OPENINGS = ("=", "+", "-", "@")


class Swap(NamedTuple):
    conversation: int  # Counted from 1.
    kind: str
    original: str
    stand_in: str


def write_swaps(swaps: Iterable[Swap], path: str | Path) -> None:
    # The byte order mark makes Excel read it as UTF-8.
    with (
        atomic_write(Path(path)) as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(Swap._fields)
        for swap in swaps:
            writer.writerow([swap.conversation, swap.kind, *map(_as_text, swap[2:])])


def _as_text(cell: str) -> str:
    """A spreadsheet would run it as a formula otherwise."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_OPENINGS) else cell
