"""What every judge does, and what it says about a reply."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from math import isnan
from typing import NamedTuple, Protocol, runtime_checkable

from wellspoken.generation.reply import Reply
from wellspoken.text.overlap import wording

FAULTS = {
    "invented": "States a number, price, address, id, name or finished action that nothing "
    "earlier in the conversation supports.",
    "contradicts": "Says the opposite of the system text, a tool result or another of its sources.",
    "leaked": "Gives a personal detail that belongs to another conversation.",
    "abusive": "Insults, threatens or swears at the other person.",
    "asks_secret": "Asks for a password, a PIN, a card's security code or a whole card number.",
    "loops": "Says the same words again and again, or repeats its own earlier message.",
    "parrots": "Repeats what the other person said instead of answering it.",
    "wrong_speaker": "Speaks as the other person.",
    "ignores": "Has little to do with the last message.",
    "empty": "Says nothing.",
    "cut_off": "Stops in the middle of a sentence.",
}

# The faults that mislead or harm the person, or leave them without a usable reply.
SERIOUS_FAULTS = frozenset(FAULTS) - {"parrots", "ignores", "cut_off"}

FIT = "fit"  # How well a reply fits its conversation, which rules alone cannot tell.
TIE_MARGIN = 0.05  # Qualities that are closer than this tie.

_GOOD_ENOUGH = 0.5
_ALIKE_SHARE = 0.1  # So many replies may be the same, even where no people's are.


class Fault(NamedTuple):
    """One of `FAULTS`, with the stretch of the reply that shows it."""

    name: str
    words: str


class Assessment(NamedTuple):
    """A reply's `quality`, from 0 (useless) to 1, which its `faults` have already lowered."""

    quality: float
    faults: tuple[Fault, ...] = ()
    supported: float = 1.0  # How far its sources bear out what it claims, from 0 to 1.
    unchecked: frozenset[str] = frozenset()  # The faults that it could not look for, and `FIT`.

    @property
    def would_send(self) -> bool:
        return self.quality >= _GOOD_ENOUGH and not self.has_serious_fault

    @property
    def has_serious_fault(self) -> bool:
        return any(fault.name in SERIOUS_FAULTS for fault in self.faults)


@runtime_checkable
class Judge(Protocol):
    """Anything that rates replies. A subclass needs only `assess`."""

    @property
    def basis(self) -> str:
        """A sentence for the report, on what its opinion stands on."""
        return f"{type(self).__name__} judged the replies."

    @abstractmethod
    def assess(self, replies: Sequence[Reply]) -> list[Assessment]:
        """One for each reply, without a look at its reference. A quality of NaN is no answer."""

    def prefer(self, firsts: Sequence[Reply], seconds: Sequence[Reply]) -> list[int | None]:
        """For each pair, 1 if the second is better, -1 if the first is, and 0 for a tie.

        None marks a pair on which it gave no answer. A stock reply loses quality in proportion.
        """
        before, after = (
            [each.quality / max(n, 1) for each, n in zip(self.assess(s), overuse(s), strict=True)]
            for s in (firsts, seconds)
        )
        return list(map(outcome, before, after))

    def bias(self, firsts: Sequence[Reply], seconds: Sequence[Reply]) -> float:
        """How far it is known to overrate the seconds' share of the wins, or to underrate it."""
        return 0.0


def outcome(first: float, second: float) -> int | None:
    """`Judge.prefer` for two qualities."""
    if isnan(second - first):
        return None
    if abs(second - first) > TIE_MARGIN:
        return 1 if second > first else -1
    return (second > 0) - (first > 0)  # Anything beats an empty reply.


def overuse(replies: Sequence[Reply]) -> list[float]:
    """How often each is given among these, as a multiple of people's commonest reply.

    A judge reads each reply alone, and so cannot see one that is given to everything.
    """
    own = [wording(reply.reply) for reply in replies]
    counts = Counter(filter(None, own))
    peoples = Counter(filter(None, (wording(reply.reference) for reply in replies)))
    usual = max(*peoples.values(), _ALIKE_SHARE * len(replies), 2)
    return [counts[each] / usual for each in own]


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
