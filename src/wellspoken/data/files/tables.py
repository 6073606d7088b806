"""Rows of cells into records, for CSV, TSV and workbooks alike. Every cell is text."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from wellspoken.data.files.text import MAX_LINE_CHARACTERS, Line
from wellspoken.data.formats.registry import record_format, unusual_columns
from wellspoken.data.reading import Reading, Record, field_name, listing, peek
from wellspoken.errors import InputError

HEADER_WITHIN = 20

_SEPARATORS = ",;\t|"


class Row(NamedTuple):
    place: str
    cells: list[str]

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def header_index(head: Sequence[Row], reading: Reading) -> int | None:
    """Which of the first rows names columns that some format can read."""
    for index, row in enumerate(head[:HEADER_WITHIN]):
        below = head[index + 1].cells if index + 1 < len(head) else []
        names = [field_name(cell) for cell in row.cells]
        fields = dict.fromkeys(names, "") | dict(zip(names, below, strict=False))
        if reading.header_names:
            if row.width > 1 and fields.keys() & reading.header_names:
                return index
        elif record_format(fields, reading.options):
            return index
    return None


def table_records(rows: Iterable[Row], reading: Reading) -> Iterator[Record]:
    """The rows below the header, by its names."""
    head, filled = peek((row for row in rows if row.width), HEADER_WITHIN + 1)
    if not head:
        return
    index = header_index(head, reading)
    if index is None:
        widest = max(head, key=lambda row: row.width)
        if reading.header_names:
            raise reading.error(
                widest.place,
                f"found no header with {reading.header_names[0]!r} and another column, only "
                f"{listing(filter(None, widest.cells))}. Add one.",
            )
        raise reading.error(widest.place, unusual_columns(filter(None, widest.cells)))
    reading.notes["rows above the header, skipped"] += index
    header = head[index]
    names = _column_names(header, reading)
    for row in islice(filled, index + 1, None):
        if row.cells == header.cells:
            reading.notes["repeats of the header, skipped"] += 1
            continue
        if len(row.cells) < len(names) or any(cell.strip() for cell in row.cells[len(names) :]):
            cells = f"{len(row.cells)} cell{'s' * (len(row.cells) != 1)}"
            raise reading.error(
                row.place,
                f"{cells} where the header has {len(names)}. Put double quotes around a cell that "
                "holds a separator or a line break, and remove rows that are not data.",
            )
        fields = {name: cell for name, cell in zip(names, row.cells, strict=False) if name}
        yield Record(row.place, fields)


def _column_names(header: Row, reading: Reading) -> list[str]:
    names = [field_name(cell) for cell in header.cells]
    while not names[-1]:
        names.pop()
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise reading.error(header.place, f"two columns are called {name!r}. Rename one.")
        seen.add(name)
    return names


def separator_with_header(head: Sequence[Line], reading: Reading) -> str | None:
    """The separator that splits one of the first lines into columns that some format can read."""
    found = []
    for separator in _SEPARATORS:
        rows = _first_rows(head, separator, reading)
        if (index := header_index(rows, reading)) is not None:
            found.append((-rows[index].width, index, separator))
    return min(found, key=lambda match: match[:2])[2] if found else None


def likeliest_separator(head: Sequence[Line]) -> str:
    """For naming the columns of a table that no format can read."""
    return max(_SEPARATORS, key=lambda separator: sum(separator in line.text for line in head))


def _first_rows(head: Sequence[Line], separator: str, reading: Reading) -> list[Row]:
    rows: list[Row] = []
    # The lines may end inside a cell, or have another separator. The real pass reports faults.
    with suppress(InputError):
        rows.extend(row for row in separated_rows(head, separator, reading, False) if row.width)
    return rows


def separated_rows(
    lines: Iterable[Line], separator: str, reading: Reading, strict: bool = True
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    reader = csv.reader(
        (line.text + "\n" for line in lines),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if reading.options.literal_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )
    start, is_unwarned = 1, strict
    try:
        for cells in reader:
            if is_unwarned and reader.line_num > start and _swallows_rows(cells, separator):
                is_unwarned = False
                reading.remark(
                    f"A quoted cell runs from line {start} to {reader.line_num}, over what look "
                    "like rows. If quotation marks are ordinary text here, pass --literal-quotes."
                )
            yield Row(f"line {start}", cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise reading.error(
            f"line {start}",
            f"a quoted cell is not closed properly ({error}). Double each quotation mark inside "
            "it, or pass --literal-quotes if no cell of this file is quoted.",
        ) from error


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell has just as many separators as its lines would have as rows."""
    return any("\n" in c and c.count(separator) == c.count("\n") * (len(cells) - 1) for c in cells)
