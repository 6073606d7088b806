"""A zip as a folder of its data files, and the limit on what any packed file may unpack to."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

from wellspoken.data.files.text import (
    DATA_KINDS,
    UNPACK_IT,
    WORKBOOKS,
    check_expansion,
    kind_of,
)
from wellspoken.errors import InputError

MAX_BYTES, MAX_FILES = 8 * 10**9, 200_000


@contextmanager
def unpacked(source: Any) -> Iterator[Any]:
    """`source` itself, unless it is a zip. Errors name the zip, not the temporary folder."""
    if not (isinstance(source, str | PathLike) and str(source).lower().endswith(".zip")):
        yield source
        return
    with TemporaryDirectory() as folder:
        _unpack(Path(source).expanduser(), folder)
        try:
            yield Path(folder)
        except InputError as error:
            raise InputError(str(error).replace(folder, str(source))) from error


def _unpack(path: Path, folder: str) -> None:
    try:
        with ZipFile(path) as archive:
            wanted = [m for m in archive.infolist() if kind_of(Path(m.filename)) in DATA_KINDS]
            # `zipfile` reads no more than the stated size, and keeps every name inside `folder`.
            size = sum(member.file_size for member in wanted)
            if size > MAX_BYTES or len(wanted) > MAX_FILES:
                raise InputError(
                    f"{path} holds more than the limit of {MAX_BYTES // 10**9} GB or "
                    f"{MAX_FILES:,} files of data. Unpack it yourself, and name the folder."
                )
            check_expansion(path, path.stat().st_size, size)
            archive.extractall(folder, wanted)
        _check_inner_files(path, Path(folder))
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise InputError(
            f"{path}: not a readable zip ({error}). Fetch it again, or unpack it yourself."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot unpack {path}: {error.strerror}. Check the path.") from error


def _check_inner_files(path: Path, folder: Path) -> None:
    """Files that are compressed themselves share the zip's limit, or the limits would multiply."""
    allowance = Allowance(path, UNPACK_IT)
    for file in filter(Path.is_file, folder.rglob("*")):
        try:
            allowance.spend_on(file)
        except InputError:
            raise
        except (BadZipFile, EOFError, OSError, ValueError, zlib.error):
            continue  # Its reader names the damage.


class Allowance:
    """Adds up what a file unpacks to, and refuses it as soon as that is too much."""

    def __init__(self, path: Path, remedy: str = "save it as CSV or JSON Lines") -> None:
        self._path, self._remedy = path, remedy
        self._packed, self._unpacked = path.stat().st_size, 0

    def spend(self, size: int) -> None:
        self._unpacked += size
        check_expansion(self._path, self._packed, self._unpacked, self._remedy)

    def spend_on(self, file: Path) -> None:
        """All that `file` unpacks to, measured without holding it."""
        for size in _unpacked_sizes(file):
            self.spend(size)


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
