"""JSON Lines and JSON documents, value by value, each with the line that it starts on."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from wellspoken.data.files.text import Line, replacing, text_lines
from wellspoken.errors import InputError

MAX_NESTING = 100
MAX_DOCUMENT_CHARACTERS = 1_000_000_000

_DECODER = json.JSONDecoder()
_BLANKS = re.compile(r"\s*")
# `json.dumps` leaves these as they are, but they drive terminals or end lines for some readers.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def json_lines(path: str | Path) -> Iterator[tuple[int, Any]]:
    """The line number and value of each line that is not blank."""
    return values_by_line(text_lines(Path(path)), str(path))


def values_by_line(lines: Iterable[Line], source: str) -> Iterator[tuple[int, Any]]:
    for number, text in filter(Line.is_filled, lines):
        cursor = _Cursor(text, source, number)
        value = cursor.value()
        if cursor.peek():
            raise cursor.error("more text after the value; each line holds one value")
        yield number, value


def values_in_document(lines: Iterable[Line], source: str) -> Iterator[tuple[int, Any]]:
    """The items of a list, or values that follow one another, however they are laid out."""
    cursor = _Cursor(_whole_text(lines, source), source, 1)
    while cursor.peek():
        if not cursor.take("["):
            yield cursor.line(), cursor.value()
            continue
        while not cursor.take("]"):
            yield cursor.line(), cursor.value()
            if not cursor.take(",") and cursor.peek() != "]":
                raise cursor.error("expected ',' or ']'")
        if cursor.peek():
            raise cursor.error("more text after the end of the list")


def embedded_json(text: str, where: str) -> Any:
    """The value that a string holds as JSON, or the string itself where it holds none."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError:
        return text
    _check_nesting(value, where)
    return value


def write_json_lines(records: Iterable[Any], path: str | Path | None) -> None:
    """Write one value a line to `path`, whole or not at all, or for None to standard output."""
    lines = (_as_line(record) for record in records)
    if path is not None:
        with replacing(Path(path)) as file:
            file.writelines(line.encode() for line in lines)
        return
    # JSON Lines is UTF-8 whatever the locale. Notebooks have a stream that takes only text.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8")
    sys.stdout.writelines(lines)
    sys.stdout.flush()


def _as_line(record: Any) -> str:
    text = json.dumps(record, ensure_ascii=False)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def _whole_text(lines: Iterable[Line], source: str) -> str:
    whole = StringIO()  # Indented JSON has millions of tiny lines, each dearer to keep than text.
    for number, text in lines:
        whole.write(f"\n{text}" if number > 1 else text)
        if whole.tell() >= MAX_DOCUMENT_CHARACTERS:
            raise InputError(
                f"{source}: longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters for "
                "one JSON document. Save it as JSON Lines (.jsonl)."
            )
    return whole.getvalue()


class _Cursor:
    """A position in JSON text that knows its line."""

    def __init__(self, text: str, source: str, first_line: int) -> None:
        self._text = text
        self._source = source
        self._line = first_line
        self._position = self._counted_to = 0

    def peek(self) -> str:
        if blanks := _BLANKS.match(self._text, self._position):
            self._position = blanks.end()
        return self._text[self._position : self._position + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def line(self) -> int:
        self._line += self._text.count("\n", self._counted_to, self._position)
        self._counted_to = self._position
        return self._line

    def value(self) -> Any:
        self.peek()
        where, start = f"{self._source}, line {self.line()}", self._position
        try:
            value, end = _DECODER.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            self._position = error.pos
            raise self.error(error.msg.removesuffix(" at").removesuffix(" starting")) from None
        except RecursionError:
            raise _too_deep(where) from None
        except ValueError:
            raise self.error("a number with thousands of digits") from None
        if self._text.count("[", start, end) + self._text.count("{", start, end) > MAX_NESTING:
            _check_nesting(value, where)
        self._position = end
        return value

    def error(self, cause: str) -> InputError:
        column = self._position - self._text.rfind("\n", 0, self._position)
        return InputError(
            f"{self._source}, line {self.line()}: not valid JSON at column {column} ({cause}). "
            "Mend or remove that line."
        )


def _check_nesting(value: Any, where: str) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        level = [
            inner for item in level for inner in (item.values() if isinstance(item, dict) else item)
        ]
    raise _too_deep(where)


def _too_deep(where: str) -> InputError:
    return InputError(
        f"{where}: nested deeper than the limit of {MAX_NESTING} levels. Flatten or remove it."
    )
