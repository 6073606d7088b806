"""Notes and progress on standard error, and users' text made harmless for a terminal."""

import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

# The last two ranges reorder the text that follows them.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file cannot drive the terminal."""
    return _CONTROL_CHARACTERS.sub(_spelt_out, text)


def _spelt_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code:02x}" if code <= 0xFF else f"\\u{code:04x}"


def listed(parts: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


class _StandardError(logging.Handler):
    """Writes to whatever `sys.stderr` is now, and above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        write = tqdm.write if sys.stderr.isatty() else print
        write(self.format(record), file=sys.stderr)


# This module is imported late, so a level or handlers that the caller has already set must stand.
_logger = logging.getLogger("wellspoken")
_logger.setLevel(_logger.level or logging.INFO)
_logger.propagate = False  # A handler on the root would show each note again.
if not _logger.handlers:
    _logger.addHandler(_StandardError())


def note(message: str) -> None:
    """Tell the user something that is not a result, as INFO of the logger "wellspoken"."""
    if _is_first_process():
        _logger.info(printable(message), stacklevel=2)


class _PlainLines(tqdm):
    """For a pipe or a log, where moving the cursor is only noise."""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and self.format_dict["elapsed"] >= self.delay:
            print(self.format_meter(**self.format_dict | {"ncols": 0}), file=self.fp)
        return False

    def clear(self, nolock: bool = False) -> None:
        pass


def progress_bar(description: str, total: int | None, unit: str = "it", done: int = 0) -> tqdm:
    """A bar that shows only once the work has taken a second."""
    return (tqdm if sys.stderr.isatty() else _PlainLines)(
        desc=description,
        total=total,
        unit=f" {unit}",
        initial=done,
        delay=1,
        leave=False,
        dynamic_ncols=True,
        mininterval=0.2 if sys.stderr.isatty() else 30,
        disable=not _is_first_process(),
    )


def track(items: Iterable[Item], description: str, unit: str = "it") -> Iterable[Item]:
    """Iterate under a progress bar."""
    with progress_bar(description, len(items) if isinstance(items, Sized) else None, unit) as bar:
        for item in items:
            yield item
            bar.update()


@contextmanager
def without_transformers_bars() -> Iterator[None]:
    """Hide the bars that `transformers` draws while it loads or saves, within this block only."""
    from transformers.utils.logging import set_tqdm_hook

    before = set_tqdm_hook(lambda bar, given, named: bar(*given, **named | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(before)


def _is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"
