"""Rows from a Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wellspoken.data.files.expansion import Allowance, cell_too_long
from wellspoken.data.files.text import MAX_LINE_CHARACTERS
from wellspoken.data.reading import Reading


def parquet_rows(path: Path, reading: Reading) -> Iterator[tuple[int, Any]]:
    """Each row with its number."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        Allowance(path).spend_on(path)
        with path.open("rb") as file:
            number = 0
            for batch in ParquetFile(file).iter_batches(batch_size=1024):
                may_be_too_long = batch.nbytes > MAX_LINE_CHARACTERS
                for row in batch.to_pylist():
                    number += 1
                    if may_be_too_long and max(map(_length, row.values())) > MAX_LINE_CHARACTERS:
                        raise cell_too_long(f"{reading.source}, row {number}")
                    yield number, row
    except (pyarrow.ArrowException, OSError) as error:
        raise reading.error(
            None, f"not a readable Parquet file ({error}). Export or fetch it again."
        ) from error


def _length(cell: Any) -> int:
    if isinstance(cell, dict | list):
        return sum(map(_length, cell.values() if isinstance(cell, dict) else cell))
    return len(cell) if isinstance(cell, str) else 0
