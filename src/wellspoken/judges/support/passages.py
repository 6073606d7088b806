"""Source texts as short passages, among which a claim finds the few that bear on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import regex

from wellspoken.text.words import is_content_word, sentences, words

# A table or a tool's JSON is one endless sentence, and so is cut up.
_PIECE = regex.compile(r".{1,300}(?:\s|$)|.{1,300}")
_STEM = regex.compile(r"\p{Hangul}{1,2}|\d.*|.{1,5}")  # A Korean word ends in its particles.


class Passage(NamedTuple):
    text: str
    stems: tuple[str, ...]
    content: frozenset[str]  # The stems of its content words.

    @classmethod
    def of(cls, text: str) -> Self:
        said = words(text)
        stems = tuple(_STEM.findall(word.removesuffix("s") or word)[0] for word in said)
        content = (stem for stem, word in zip(stems, said, strict=True) if is_content_word(word))
        return cls(text, stems, frozenset(content))


class Passages:
    """The sentences of some texts, by the words that they hold."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._all = list(dict.fromkeys(passage for text in texts for passage in _split(text)))
        self._holding: defaultdict[str, list[int]] = defaultdict(list)
        for number, passage in enumerate(self._all):
            for stem in passage.content:
                self._holding[stem].append(number)

    def __iter__(self) -> Iterator[Passage]:
        return iter(self._all)

    def nearest(self, claim: Passage, most: int) -> list[Passage]:
        """The one that holds most of its words, then the one with most of the rest, and so on."""
        wanted, found = set(claim.content), []
        pairs = set(pairwise(claim.stems))
        while len(found) < most:
            shared = Counter(n for stem in wanted for n in self._holding.get(stem, ()))
            best = max(shared.values(), default=0)
            if best < (2 if found else 1):
                break
            tied = (self._all[n] for n in sorted(shared) if shared[n] == best)
            found.append(max(tied, key=lambda each: len(pairs.intersection(pairwise(each.stems)))))
            wanted -= found[-1].content
        return found


@lru_cache(1024)  # The replies of one conversation share their sources.
def _split(text: str) -> tuple[Passage, ...]:
    pieces = (piece for sentence in sentences(text) for piece in _PIECE.findall(sentence))
    return tuple(Passage.of(piece.strip()) for piece in pieces)
