"""Times as data files write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import pairwise
from math import isfinite

from wellspoken.data.reading import Reading

_LATEST = 1e11  # A greater count is of milliseconds.

_MORNING = r"a\.?\s?m\.?|vorm\.|morgens|上午|凌晨|早上|清晨|午前|오전|ص"
_AFTERNOON = r"p\.?\s?m\.?|nachm\.|abends|下午|中午|傍晚|晚上|午後|오후|م"
_HALF = rf"(?i:{_MORNING}|{_AFTERNOON})"
DATE = r"\d{1,4}\u200f?[-/.]\s?\d{1,2}\u200f?[-/.]\s?\d{1,4}\.?"
TIME = rf"(?:{_HALF}\s?)?\d\d?(?:(?:[:.]|\sh\s)\d\d){{1,2}}(?:\s?{_HALF})?"

_NUMBERS, _IS_MORNING, _IS_AFTERNOON = (
    re.compile(pattern, re.IGNORECASE) for pattern in (r"\d+", _MORNING, _AFTERNOON)
)
_ORDERS = ((2, 1, 0), (2, 0, 1), (0, 1, 2))  # Where the year, the month and the day stand.
_EPOCH = date(1970, 1, 1).toordinal()


def seconds(time: object) -> float | None:
    """Since 1970, from such a count or an ISO 8601 time. One without a zone is taken for UTC."""
    with suppress(ValueError, OverflowError):
        count = float(str(time))
        return count / 1000 if count > _LATEST else count if isfinite(count) else None
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(time).strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def day_starts(dates: Sequence[str], reading: Reading) -> dict[str, int]:
    """Seconds since 1970 for each of a chat's `dates`, given in the order of the chat.

    Of the orders in which all are real dates, it takes the one that runs forward most smoothly.
    """
    numbers = [list(map(int, _NUMBERS.findall(text))) for text in dates]
    readings = [days for order in _ORDERS if (days := _days(numbers, order))]
    if not readings:
        if dates:
            reading.remark("Its dates fit no one order of day and month, so pauses are not cut.")
        return {}
    best = min(readings, key=lambda days: sum(_jump(*pair) for pair in pairwise(days)))
    return {text: day * 86400 for text, day in zip(dates, best, strict=True)}


def clock_seconds(time: str) -> int:
    hour, minute, *second = map(int, _NUMBERS.findall(time))
    if _IS_AFTERNOON.search(time):
        hour = hour % 12 + 12
    elif _IS_MORNING.search(time):
        hour %= 12
    return 3600 * hour + 60 * minute + sum(second)


def _days(numbers: list[list[int]], order: tuple[int, int, int]) -> list[int]:
    try:
        parts = ([each[place] for place in order] for each in numbers)
        return [date(y + 2000 * (y < 100), m, d).toordinal() - _EPOCH for y, m, d in parts]
    except ValueError:
        return []


def _jump(before: int, after: int) -> int:
    return after - before if after >= before else 100 * (before - after)
