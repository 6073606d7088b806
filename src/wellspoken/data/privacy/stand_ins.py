"""Made-up details of the same shape as the real ones."""

import string
from random import Random

import regex

from wellspoken.data.privacy.names import given_names, surnames
from wellspoken.data.privacy.patterns import STREET_WORDS

_DOMAINS = ("example.com", "example.org", "example.net")  # Reserved, so nobody's.
_PIECE = regex.compile(r"\p{L}+|\d+")
# What says which kind of thing it is, and not whose.
_FRAME = regex.compile(f"(?i)(?:{STREET_WORDS}|nd|th)")


class StandIns:
    """Those of one conversation. A detail keeps its stand-in, whatever its case and separators."""

    def __init__(self, seed: str, taken: set[str]) -> None:
        self._random, self._taken = Random(seed), set(taken)
        self._names: dict[str, str] = {}
        self._characters: dict[str, str] = {}

    def of(self, kind: str, text: str, is_surname: bool = False) -> str:
        if kind == "name":
            return self._name(text, is_surname)
        if kind == "address" and not text.isupper():
            return _PIECE.sub(self._of_an_address, text)
        if kind == "email" and "@" in text:
            own, _, domain = text.rpartition("@")
            return f"{self._scrambled(own)}@{_DOMAINS[len(domain) % len(_DOMAINS)]}"
        return self._scrambled(text)

    def _of_an_address(self, piece: regex.Match[str]) -> str:
        if piece[0].isdecimal() or (len(piece[0]) < 3 and not _FRAME.fullmatch(piece[0])):
            return self._scrambled(piece[0])
        return piece[0] if _FRAME.fullmatch(piece[0]) else self._name(piece[0], True)

    def _name(self, word: str, is_surname: bool) -> str:
        if (key := word.casefold()) not in self._names:
            choices = self._random.sample(surnames() if is_surname else given_names(), 8)
            self._names[key] = next(
                (n for n in choices if n.casefold() not in self._taken), choices[0]
            )
            self._taken.add(self._names[key].casefold())
        name = self._names[key]
        return name.lower() if word.islower() else name.upper() if word.isupper() else name

    def _scrambled(self, text: str) -> str:
        """Digits for digits and letters for letters."""
        key = "".join(each.lower()[0] for each in text if each.isalnum())
        while self._characters.get(key, key) == key != "":
            self._characters[key] = "".join(self._like(each, not at) for at, each in enumerate(key))
        new = iter(self._characters.get(key, ""))
        return "".join(
            (next(new).upper() if c.isupper() else next(new)) if c.isalnum() else c for c in text
        )

    def _like(self, character: str, is_first: bool) -> str:
        digits = string.digits[1:] if is_first else string.digits  # A number keeps its length.
        return self._random.choice(digits if character.isdigit() else string.ascii_lowercase)
