"""Limits for files that are compressed inside: workbooks, Parquet, and either or gzip in a zip."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from wellspoken.data.files.text import MAX_EXPANSION, MAX_LINE_CHARACTERS, check_expansion, kind_of
from wellspoken.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm")


class Allowance:
    """Adds up what a file unpacks to, and refuses it as soon as that is too much."""

    def __init__(self, path: Path, remedy: str = "save it as CSV or JSON Lines") -> None:
        self._path, self._remedy = path, remedy
        self._packed, self._unpacked = path.stat().st_size, 0

    def spend(self, size: int) -> None:
        self._unpacked += size
        try:
            check_expansion(self._path, self._packed, self._unpacked)
        except InputError:
            raise InputError(
                f"{self._path} unpacks to over {MAX_EXPANSION} times its size, which is the "
                f"limit. If you trust it, {self._remedy}."
            ) from None

    def spend_on(self, file: Path) -> None:
        """All that `file` unpacks to, measured without holding it."""
        for size in _unpacked_sizes(file):
            self.spend(size)


def cell_too_long(where: str) -> InputError:
    return InputError(
        f"{where}: a cell is longer than the limit of {MAX_LINE_CHARACTERS:,} characters. "
        "Shorten or remove it."
    )


def _unpacked_sizes(path: Path) -> Iterator[int]:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            yield from map(len, iter(lambda: file.read(2**20), b""))
    elif kind_of(path) in WORKBOOKS:
        # `zipfile` reads no more than the stated size.
        with ZipFile(path) as archive:
            yield sum(member.file_size for member in archive.infolist())
    elif kind_of(path) == ".parquet":
        yield from _parquet_sizes(path)


def _parquet_sizes(path: Path) -> Iterator[int]:
    from pyarrow.parquet import read_metadata

    with path.open("rb") as file:
        metadata = read_metadata(file)
        for number in range(metadata.num_row_groups):
            for column in map(metadata.row_group(number).column, range(metadata.num_columns)):
                stated = max(column.total_uncompressed_size, column.num_values)
                yield stated
                # A text that repeats is stored once, so the stated size leaves its copies out.
                if column.physical_type == "BYTE_ARRAY" and column.has_dictionary_page:
                    yield max(_size_with_copies(file, metadata, number, column) - stated, 0)


def _size_with_copies(file: Any, metadata: Any, row_group: int, column: Any) -> int:
    import pyarrow
    from pyarrow import compute
    from pyarrow.parquet import ParquetFile

    names, size = [column.path_in_schema], 0
    reader = ParquetFile(file, metadata=metadata, read_dictionary=names)
    for batch in reader.iter_batches(row_groups=[row_group], columns=names):
        waiting = list(batch.columns)
        while waiting:
            values = waiting.pop()
            if pyarrow.types.is_dictionary(values.type):
                lengths = compute.binary_length(values.dictionary).take(values.indices)
                size += compute.sum(lengths).as_py() or 0
            elif pyarrow.types.is_struct(values.type):
                waiting += values.flatten()
            elif pyarrow.types.is_nested(values.type):
                waiting.append(values.values)
    return size
