"""An export's JSON, an item at a time as one chat can be larger than memory."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson

from wellspoken.data.files.text import open_text, opening_of
from wellspoken.data.reading import Reading

Events = Iterable[tuple[str, str, Any]]


def has_keys(opening: str, *keys: str) -> bool:
    """Whether JSON has these keys near its start. Each is a pattern. Quoted JSON does not count."""
    is_json = opening.lstrip().startswith(("{", "["))
    return is_json and all(re.search(rf'(?<!\\)"(?:{key})"\s*:', opening) for key in keys)


def items(
    path: Path, prefix: str, reading: Reading, watch: Callable[[Events], Events] | None = None
) -> Iterator[Any]:
    """The values at an `ijson` prefix, such as `messages.item`. `watch` sees every event."""
    with open_text(path, reading.options.encoding, strict=True) as file:
        source = SimpleNamespace(read=lambda size: file.read(size // 4).encode())  # As UTF-8.
        options = {"use_float": True, "multiple_values": True}
        try:
            if watch:
                yield from ijson.items(watch(ijson.parse(source, **options)), prefix)
            else:
                yield from ijson.items(source, prefix, **options)
        except ijson.JSONError as error:
            cause = str(error).strip().splitlines()[0]
            raise reading.error(None, f"not valid JSON ({cause}). Export it again.") from error


def records(path: Path, reading: Reading, otherwise: str = "") -> Iterator[Any]:
    """The items of a list; `otherwise`, the values at that prefix, or each object."""
    is_list = opening_of(path, reading.options.encoding).lstrip().startswith("[")
    return items(path, "item" if is_list else otherwise, reading)
