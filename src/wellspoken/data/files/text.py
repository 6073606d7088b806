"""Text in and out of files, with errors that name the file and the line."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from io import BufferedIOBase, StringIO, TextIOWrapper
from pathlib import Path
from typing import IO, NamedTuple

from wellspoken.atomic import atomic_write
from wellspoken.errors import InputError
from wellspoken.terminal import progress_bar

JSON_LINES = (".jsonl", ".ndjson")
TABLES = (".csv", ".tsv")
WORKBOOKS = (".xlsx", ".xlsm")
EXPORT_KINDS = (".html", ".vtt", ".srt", ".eml", ".mbox")
DATA_KINDS = (*JSON_LINES, *TABLES, *WORKBOOKS, ".json", ".parquet", ".txt", *EXPORT_KINDS)

MAX_LINE_CHARACTERS = 32_000_000
MAX_EXPANSION, _ALWAYS_UNPACKED = 200, 20_000_000
UNPACK_IT = "unpack it yourself"
_OPENING_CHARACTERS = 65_536

# What `surrogateescape` puts for bytes that it cannot decode, which lets us name their line.
_UNDECODED = re.compile("[\udc80-\udcff]")
_ENCODING_REMEDY = "Save it as UTF-8, or name its encoding, as in --encoding cp1252."


class Line(NamedTuple):
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"line {self.number}"

    def is_filled(self) -> bool:
        return bool(self.text) and not self.text.isspace()


def kind_of(path: Path) -> str:
    """The ending that says what a file holds: `.csv` for `Chats.CSV.gz`."""
    name = path.name.lower().removesuffix(".gz")
    return ".mbox" if name == "mbox" else Path(name).suffix  # Apple Mail's has no ending.


def text_lines(
    path: Path, encoding: str | None = None, limit: int = MAX_LINE_CHARACTERS
) -> Iterator[Line]:
    """The lines of a plain or gzipped file, without their endings."""
    size = path.stat().st_size if path.is_file() and path.suffix.lower() != ".gz" else None
    with open_text(path, encoding) as file, progress_bar("Reading", size, "characters") as bar:
        for number, text in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
            bar.update(len(text))
            text = text.removesuffix("\n")
            if len(text) > limit:
                raise InputError(
                    f"{path}, line {number}: longer than the limit of {limit:,} characters. "
                    "Put each conversation on a line of its own."
                )
            if not text.isascii() and _UNDECODED.search(text):
                raise InputError(
                    f"{path}, line {number}: not {encoding or 'UTF-8'} text. {_ENCODING_REMEDY}"
                )
            if "\x00" in text:
                raise InputError(f"{path}, line {number}: holds a NUL character. Remove it.")
            # Files joined with `cat` have a byte-order mark at each seam.
            yield Line(number, text.removeprefix("\ufeff"))


def opening_of(path: Path, encoding: str | None) -> str:
    """The start of a file, to recognise it by. Nothing of a pipe, which cannot be read again."""
    if not path.is_file():
        return ""
    with open_text(path, encoding) as file:
        return file.read(_OPENING_CHARACTERS).removeprefix("\ufeff")


def check_expansion(path: Path, packed: int, unpacked: int, remedy: str = UNPACK_IT) -> None:
    """No real conversations pack so well, and the file would fill memory or the disk."""
    if unpacked > max(_ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise InputError(
            f"{path} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            f"If you trust it, {remedy}."
        )


class _BoundedGzip(gzip.GzipFile):
    def read1(self, size: int = -1) -> bytes:
        if self.myfileobj and self.myfileobj.seekable():
            check_expansion(Path(str(self.name)), self.myfileobj.tell(), self.tell())
        return super().read1(size)


@contextmanager
def open_text(path: Path, encoding: str | None, strict: bool = False) -> Iterator[IO[str]]:
    """Unless it is `strict`, bytes that cannot be decoded are left for the reader to notice."""
    errors = "strict" if strict else "surrogateescape"
    try:
        with (
            _BoundedGzip(path) if path.suffix.lower() == ".gz" else path.open("rb") as raw,
            TextIOWrapper(raw, encoding or json.detect_encoding(raw.peek(4)), errors) as file,
        ):
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path}: not a whole gzip file ({error}). Fetch it again, or take .gz off its name."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding or 'UTF-8'} text. {_ENCODING_REMEDY}") from error
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from error


def check_place(path: Path) -> None:
    """Refuse a place that cannot take a file."""
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")


@contextmanager
def replacing(path: Path) -> Iterator[BufferedIOBase]:
    """Write a file, gzipped if so named, that takes the place of `path` only once it is whole."""
    check_place(path)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    # A pipe or a device such as /dev/null has to be written to, not replaced.
    in_place = path.exists() and not path.is_file()
    try:
        with nullcontext(path) if in_place else atomic_write(path) as to, opener(to, "wb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def write_csv(rows: Iterable[Iterable[object]], path: Path) -> None:
    """For a spreadsheet, which would run a cell that opens like a formula."""

    def inert(cell: str) -> str:
        return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    text = StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(inert, map(str, row)) for row in rows)
    with replacing(path) as file:  # Excel needs the byte order mark to see UTF-8.
        file.write(text.getvalue().encode("utf-8-sig", "replace"))
