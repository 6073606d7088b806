"""One line of a replies file."""

from typing import NamedTuple


class Reply(NamedTuple):
    """What a system replied to `context`, beside what the person did."""

    context: tuple[str, ...]
    reference: str
    reply: str
