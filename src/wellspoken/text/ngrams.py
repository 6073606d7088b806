"""The ways that the metrics split text. Each follows the published code of its metric."""

from collections.abc import Sequence

import regex

from wellspoken.text.words import UNSPACED

Ngram = tuple[str, ...]

_CHARACTER = rf"{UNSPACED}\p{{M}}*"
_TOKENS = regex.compile(rf"{_CHARACTER}|[\w--{UNSPACED}]+|\S", regex.V1)
_SPACED = regex.compile(rf"{_CHARACTER}|[\S--{UNSPACED}]+", regex.V1)
_ARTICLES = {"a", "an", "the"}


def tokens(text: str) -> list[str]:
    """Lower-cased runs of letters, and each punctuation mark: "don't." is four tokens."""
    return _TOKENS.findall(text.lower())


def spaced_tokens(text: str) -> list[str]:
    """Lower-cased and split at spaces: "don't." is one token."""
    return _SPACED.findall(text.lower())


def bleu_tokens(text: str) -> list[str]:
    """`tokens` without punctuation and English articles."""
    return [token for token in tokens(text) if token[0].isalnum() and token not in _ARTICLES]


def ngrams(units: Sequence[str], order: int) -> list[Ngram]:
    return list(zip(*(units[start:] for start in range(order)), strict=False))
