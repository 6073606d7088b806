"""A reply cut into stretches, so that a page can mark the offending words."""

from collections.abc import Iterable
from itertools import groupby

from wellspoken.evaluation.judge.faults import Fault


def marked(text: str, faults: Iterable[Fault]) -> list[tuple[str, bool]]:
    """The text in stretches, each with whether a fault points at it."""
    offends = [False] * len(text)
    for fault in faults:
        # What loops offends where it comes again.
        start = text.rfind(fault.words) if fault.name == "loops" else text.find(fault.words)
        if start >= 0:
            offends[start : start + len(fault.words)] = [True] * len(fault.words)
    stretches = groupby(zip(text, offends, strict=True), key=lambda each: each[1])
    return [("".join(letter for letter, _ in run), is_marked) for is_marked, run in stretches]
