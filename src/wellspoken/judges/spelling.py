"""One way of writing for the pretrained models, so that they judge content and not typing."""

from functools import lru_cache

import regex

_LONGEST = 2000  # Characters. The models read far fewer.
_LOOSE_CONTRACTION = regex.compile(r"(?<=\w) ?' ?(?=(?:s|t|m|d|re|ve|ll)\b)", regex.IGNORECASE)
_LOOSE_SPACE = regex.compile(r" (?=[.,!?;:%)]|n't\b)|(?<=[($]) ")
_SMALL_LETTER = regex.compile(r"\bi\b|(?<=^|[.!?] )\p{Ll}")


def standard_spelling(text: str) -> str:
    """`text` on one line, as a book would print it: "i ' m fine" becomes "I'm fine."."""
    return _respelt(text[:_LONGEST])


@lru_cache(8192)  # Each part of the judge asks for the same messages.
def _respelt(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.replace("’", "'").splitlines())
    text = " ".join(f"{line}." if line[-1].isalnum() else line for line in lines if line)
    text = _LOOSE_SPACE.sub("", _LOOSE_CONTRACTION.sub("'", text))
    return _SMALL_LETTER.sub(lambda letter: letter[0].upper(), text)
