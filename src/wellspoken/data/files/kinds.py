"""From one file, of whatever kind, to the conversations in it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wellspoken.data.conversation import Conversation
from wellspoken.data.files import json as json_files
from wellspoken.data.files import tables, text
from wellspoken.data.files.text import Line, kind_of
from wellspoken.data.formats import columns, registry
from wellspoken.data.formats.marks import unmarked
from wellspoken.data.formats.oasst import OASST
from wellspoken.data.formats.preference import PREFERENCE, unmarked_pairs
from wellspoken.data.reading import (
    ExportFormat,
    Format,
    Reading,
    Record,
    RecordFormat,
    TextFormat,
    excerpt,
    field_name,
    named_fields,
    peek,
)
from wellspoken.data.splits import pick_split, split_called
from wellspoken.errors import InputError

_WHAT_IS_READ = (
    "Export the chats as JSON or CSV, or as text with a `Name: words` line for each turn."
)
_UNREAD_KINDS = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as .xlsx or .csv."),
    **dict.fromkeys((".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"), "Unpack it first."),
    **dict.fromkeys((".pdf", ".doc", ".docx", ".rtf"), "Save it as plain text."),
    **dict.fromkeys((".xml", ".sql"), _WHAT_IS_READ),
    **dict.fromkeys((".pst", ".ost", ".olm", ".msg", ".emlx"), "Export it as .mbox or .eml files."),
    **dict.fromkeys((".eml", ".mbox"), "It lacks a mail's headers. Export it again."),
    ".html": "Of web pages, only Telegram's are. Export the chat as JSON, or save it as text.",
}

_HEAD_LINES, _STRAY_NULS = 200, 8
_OPENS_LIST = re.compile(r'\s*\[\s*([][{"]|$)')
_OPENS_SPLITS = re.compile(r'\s*\{\s*"(\w+)"\s*:\s*\[')


class Found(NamedTuple):
    format: str
    conversations: Iterable[Conversation]


def read_file(path: Path, reading: Reading, split: str) -> Found:
    kind, chosen = kind_of(path), registry.chosen_format(reading)
    may_be_export = not chosen or getattr(chosen, "export", None)
    is_free = may_be_export and not columns.are_named(reading.options)
    export = registry.export_format(path, reading.options.encoding) if is_free else chosen
    if isinstance(export, ExportFormat):
        return read_as(export, [path], reading)
    if kind in _UNREAD_KINDS:
        raise reading.error(None, f"this format is not read ({kind}). {_UNREAD_KINDS[kind]}")
    if kind in text.WORKBOOKS:
        return read_records(read_table(path, reading), reading)
    if kind == ".parquet":
        return read_values(tables.parquet_rows(path, reading), "row", reading)

    if text.opening_of(path, reading.options.encoding).count("\0") > _STRAY_NULS:
        raise reading.error(None, f"this format is not read, as it is no text. {_WHAT_IS_READ}")
    head, lines = peek(_lines(path, reading), _HEAD_LINES)
    texts = [line.text for line in head if line.text.strip()]
    if not texts:
        raise reading.error(None, "the file is empty. Check that it is the right one.")
    if isinstance(chosen, TextFormat):
        return read_as(chosen, lines, reading)
    opens_list = _OPENS_LIST.match(texts[0])
    list_a_line = opens_list and len(texts) > 1 and texts[0].rstrip().endswith("]")
    if not list_a_line and (kind == ".json" or texts[0].strip() == "{" or opens_list):
        return read_values(_document_values(lines, reading, split), "line", reading)
    if kind in text.JSON_LINES or list_a_line or texts[0].lstrip().startswith("{"):
        return read_values(json_files.values_by_line(lines, reading.source), "line", reading)
    separator = tables.separator_with_header(head, reading)
    if separator or chosen or kind in text.TABLES:
        rows = tables.separated_rows(lines, separator or tables.likeliest_separator(head), reading)
        return read_records(tables.table_records(rows, reading), reading)
    if format := registry.text_format(texts):
        return read_as(format, lines, reading)
    separator = tables.likeliest_separator(head)
    if len({each.count(separator) for each in texts[:3]}) == 1 and separator in texts[0]:
        names = (name.strip() for name in texts[0].split(separator))
        raise reading.error(head[0].place, registry.unusual_columns(names))
    raise reading.error(
        None,
        f"this format is not read: no known format starts like {excerpt(texts[0])}. "
        + _WHAT_IS_READ,
    )


def read_as(format: Format, items: Any, reading: Reading) -> Found:
    """`items` are the files, lines or records that the format reads."""

    def conversations() -> Iterator[Conversation]:
        # Readers take their layout for granted. This names the file in which it is another.
        try:
            yield from format.read(items, reading)
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            remedy = "Leave out --format" if reading.options.format else "Export it again"
            raise reading.error(
                None,
                f"an entry is not laid out as {format.name} should be ({error!r}), so this format "
                f"is not read. {remedy}, or mend that entry.",
            ) from error

    return Found(format.name, conversations())


def read_table(path: Path, reading: Reading) -> Iterator[Record]:
    """The rows of a workbook or of separated text, under a header with `reading.header_names`."""
    if kind_of(path) in text.WORKBOOKS:
        return tables.table_records(tables.workbook_rows(path, reading), reading)
    head, lines = peek(_lines(path, reading), _HEAD_LINES)
    separator = tables.separator_with_header(head, reading) or tables.likeliest_separator(head)
    return tables.table_records(tables.separated_rows(lines, separator, reading), reading)


def read_values(values: Iterable[tuple[int | str, Any]], unit: str, reading: Reading) -> Found:
    """Read numbered objects. `unit` is what the numbers count: line, row or item."""
    records = (_record(f"{unit} {number}", value, reading) for number, value in values)
    return read_records(records, reading)


def read_records(records: Iterator[Record], reading: Reading) -> Found:
    head, records = peek(records)
    if not head:
        raise reading.error(None, "there are no rows or records. Check that it is the right data.")
    chosen = registry.chosen_format(reading)
    format = chosen or registry.record_format(head[0].fields, reading.options)
    if format is None:
        raise reading.error(head[0].place, registry.unusual_columns(head[0].fields))
    if not isinstance(format, RecordFormat):
        raise reading.error(None, f"{format.name} is a format of text files. Leave out --format.")
    head, records = peek(_unmarked(records, format, head[0], reading))
    return read_as(format, records, reading) if head else Found(format.name, ())


def _unmarked(
    records: Iterator[Record], format: RecordFormat, first: Record, reading: Reading
) -> Iterator[Record]:
    """No reader sees a private note or a draft, unless it has to mend a thread around one."""
    is_preferences = format in (PREFERENCE, reading.layout)
    if format in registry.THREADED or (
        is_preferences and OASST.matches(first.fields, reading.options)
    ):
        return records
    return unmarked_pairs(records, reading) if is_preferences else unmarked(records, reading)


def splits_in_file(path: Path, reading: Reading) -> list[str]:
    """The splits of a JSON document such as {"train": [...], "valid": [...]}."""
    if kind_of(path) != ".json" or not path.is_file():
        return []
    head, lines = peek(_lines(path, reading), _HEAD_LINES)
    opening = _OPENS_SPLITS.match("".join(line.text[:1000] for line in head))
    if not opening or not split_called(opening[1]):
        return []
    return list(_splits_of(next(json_files.values_in_document(lines, reading.source))[1]))


def _lines(path: Path, reading: Reading) -> Iterator[Line]:
    # A JSON document is often one line.
    is_document = kind_of(path) == ".json"
    limit = json_files.MAX_DOCUMENT_CHARACTERS if is_document else text.MAX_LINE_CHARACTERS
    return text.text_lines(path, reading.options.encoding, limit)


def _record(place: str, value: Any, reading: Reading) -> Record:
    if isinstance(value, list | tuple):
        return Record(place, {"messages": list(value)})
    if not isinstance(value, Mapping):
        raise reading.error(
            place, f'{excerpt(value)} is no record. Write an object such as {{"messages": [...]}}.'
        )
    reading.spellings |= {field_name(name): str(name) for name in value}
    return Record(place, named_fields(value))


def _document_values(
    lines: Iterator[Line], reading: Reading, split: str
) -> Iterator[tuple[int | str, Any]]:
    head, values = peek(json_files.values_in_document(lines, reading.source), 2)
    if head and isinstance(head[0][1], str):
        return iter([(1, [value for _, value in values])])  # One conversation of bare strings.
    if len(head) != 1 or not isinstance(whole := head[0][1], dict):
        return values
    lists = [name for name, value in whole.items() if isinstance(value, list)]
    if splits := _splits_of(whole):
        name = pick_split(reading.source, split, splits)
    elif len(lists) == 1 and _holds_records(whole, whole[lists[0]], reading):
        name = lists[0]
    else:
        return values
    reading.remark(f"Read the list under {excerpt(name)}.")
    items = enumerate(whole[name], 1)
    return ((f"{head[0][0]}, item {number} of {excerpt(name)}", item) for number, item in items)


def _splits_of(document: Any) -> dict[str, str]:
    """Each split's key."""
    keys = [key for key, value in document.items() if isinstance(value, list)]
    return {split: key for key in keys if (split := split_called(key))}


def _holds_records(whole: dict[str, Any], items: list[Any], reading: Reading) -> bool:
    """Tell a wrapper, such as {"data": [...]}, from a file of a single conversation."""
    if reading.layout:
        return not named_fields(whole).keys() & set(reading.header_names)
    if not registry.record_format(named_fields(whole), reading.options):
        return True
    first = named_fields(items[0]) if items and isinstance(items[0], dict) else {}
    inner = registry.record_format(first, reading.options)
    return inner is not None and inner.name != "turns"
