"""A zip as a temporary folder of its data files."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

from wellspoken.data.files.expansion import Allowance
from wellspoken.data.files.kinds import DATA_KINDS
from wellspoken.data.files.text import check_expansion, kind_of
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
    allowance = Allowance(path, "unpack it yourself")
    for file in filter(Path.is_file, folder.rglob("*")):
        try:
            allowance.spend_on(file)
        except InputError:
            raise
        except (BadZipFile, EOFError, OSError, ValueError, zlib.error):
            continue  # Its reader names the damage.
