"""Rows from an Excel workbook."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as DamagedStream

from wellspoken.data.files.expansion import Allowance, cell_too_long
from wellspoken.data.files.tables import HEADER_WITHIN, Row, header_index
from wellspoken.data.files.text import MAX_LINE_CHARACTERS
from wellspoken.data.reading import Reading, listing
from wellspoken.errors import InputError


def workbook_rows(path: Path, reading: Reading) -> Iterator[Row]:
    from openpyxl import load_workbook

    try:
        Allowance(path).spend_on(path)
        with path.open("rb") as file:
            # It warns of styles and validation rules that it would lose on saving.
            with warnings.catch_warnings(action="ignore"):
                workbook = load_workbook(file, read_only=True, data_only=True)
            with closing(workbook):
                yield from _within_limits(_rows(_sheet(workbook.worksheets, reading)), path)
    except InputError:
        raise
    except (BadZipFile, DamagedStream, KeyError, OSError, SyntaxError, ValueError) as error:
        raise reading.error(
            None, f"not a readable workbook ({error}). Save it again as .xlsx, with no password."
        ) from error


def _within_limits(rows: Iterator[Row], path: Path) -> Iterator[Row]:
    """A text that repeats is stored once, so the cells can hold far more than the file's parts."""
    allowance = Allowance(path)
    for row in rows:
        if max(map(len, row.cells)) > MAX_LINE_CHARACTERS:
            raise cell_too_long(f"{path}, {row.place}")
        allowance.spend(len(row.cells) + sum(map(len, row.cells)))
        yield row


def _sheet(sheets: list[Any], reading: Reading) -> Any:
    titles = listing(sheet.title for sheet in sheets)
    if wanted := reading.options.sheet:
        for sheet in sheets:
            if sheet.title.casefold() == wanted.casefold():
                return sheet
        raise reading.error(None, f"no sheet is called {wanted!r}. Give --sheet one of {titles}.")
    usable = [sheet for sheet in sheets if _has_header(sheet, reading)]
    if len(usable) > 1:
        raise reading.error(
            None, f"several sheets hold conversations. Give --sheet one of {titles}."
        )
    sheet = (usable or sheets)[0]
    if len(sheets) > 1:
        reading.remark(f"Of the sheets {titles}, only {sheet.title!r} was read.")
    return sheet


def _has_header(sheet: Any, reading: Reading) -> bool:
    head = list(islice((row for row in _rows(sheet) if row.width), HEADER_WITHIN + 1))
    return header_index(head, reading) is not None


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would hide rows.
    widest = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        widest = max(widest, len(values))
        if not values:  # A row that the file leaves out.
            continue
        cells = [_as_text(value) for value in values] + [""] * (widest - len(values))
        yield Row(f"row {number}", cells)


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    # Excel spells out the carriage return of a line break inside a cell.
    return "" if value is None else str(value).replace("_x000D_", "")
