"""Times as data files write them."""

from contextlib import suppress
from datetime import UTC, datetime
from math import isfinite

_LATEST = 1e11  # A greater count is of milliseconds.


def seconds(time: object) -> float | None:
    """Since 1970, from such a count or an ISO 8601 time. One without a zone is taken for UTC."""
    with suppress(ValueError, OverflowError):
        count = float(str(time))
        return count / 1000 if count > _LATEST else count if isfinite(count) else None
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(time).strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
