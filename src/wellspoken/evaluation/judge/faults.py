"""What a judge says about one reply."""

from typing import NamedTuple

FAULTS = {
    "invented": "States a number, price, address, id, name or finished action that nothing "
    "earlier in the conversation supports.",
    "leaked": "Gives a personal detail that belongs to another conversation.",
    "loops": "Says the same words again and again, or repeats its own earlier message.",
    "parrots": "Repeats what the other person said instead of answering it.",
    "wrong_speaker": "Speaks as the other person.",
    "ignores": "Has little to do with the last message.",
    "empty": "Says nothing.",
    "cut_off": "Stops in the middle of a sentence.",
}

# The faults that mislead the person or leave them without a usable reply.
SERIOUS_FAULTS = frozenset({"invented", "leaked", "loops", "wrong_speaker", "empty"})


class Fault(NamedTuple):
    """One of `FAULTS`, with the stretch of the reply that shows it."""

    name: str
    words: str


class Assessment(NamedTuple):
    """A reply's `quality`, from 0 (useless) to 1, which its `faults` have already lowered."""

    quality: float
    faults: tuple[Fault, ...] = ()
