"""Words and sentences with their places, so that a fault can quote the reply as written."""

from typing import NamedTuple

import regex

from wellspoken.attributes.text import UNSPACED

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_WORD = regex.compile(rf"{_LETTER}++(?: ?['’] ?(?:s|t|m|d|re|ve|ll)\b)?|{UNSPACED}", regex.V1)
# A full stop inside a price or an e-mail address ends nothing, nor does that of "Mr.".
_SENTENCE = regex.compile(
    r"[^\s.!?。！？](?:[^.!?。！？\n]++|[.!?](?=\w)|(?<=\b(?:Mrs?|Ms|Dr))\.)*+[.!?。！？]*+"
)


class Word(NamedTuple):
    """A lower-cased word, and where it lies in its text, in characters."""

    text: str
    start: int
    end: int


def located_words(text: str) -> list[Word]:
    return [
        Word(match[0].lower().replace(" ", "").replace("’", "'"), *match.span())
        for match in _WORD.finditer(text)
    ]


def plain_words(text: str) -> list[str]:
    return [word.text for word in located_words(text)]


def sentences(text: str) -> list[str]:
    """The sentences of `text`, each a literal stretch of it with its closing mark."""
    return [sentence.rstrip() for sentence in _SENTENCE.findall(text)]
