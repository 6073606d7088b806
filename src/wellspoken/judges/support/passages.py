"""Source texts as short passages, among which a claim finds the few that bear on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import regex

from wellspoken.judges.faults.details import THOUSANDS_MARK
from wellspoken.text.words import is_content_word, sentences, words

# A table or a tool's JSON is one endless sentence, and so is cut up.
_PIECE = regex.compile(r".{1,300}(?:\s|$)|.{1,300}")
# A Korean word ends in its particles.
_STEM = regex.compile(r"\p{Hangul}{1,2}|\d\P{Hangul}*|.{1,5}")


class Passage(NamedTuple):
    text: str
    stems: tuple[str, ...]
    content: frozenset[str]  # The stems of its content words.

    @classmethod
    def of(cls, text: str) -> Self:
        said = words(THOUSANDS_MARK.sub("", text))
        stems = tuple(_STEM.findall(word.removesuffix("s") or word)[0] for word in said)
        content = (stem for stem, word in zip(stems, said, strict=True) if is_content_word(word))
        return cls(text, stems, frozenset(content))

    def content_in(self, passages: Sequence["Passage"]) -> float:
        """The share of its content words that they have. One word is never enough."""
        held = frozenset().union(*(each.content for each in passages))
        return len(self.content & held) / max(len(self.content), 2)

    def pairs_in(self, passages: Sequence["Passage"]) -> float:
        """The share of its pairs of neighbouring words that they have."""
        held = {pair for each in passages for pair in pairwise(each.stems)}
        return sum(pair in held for pair in pairwise(self.stems)) / max(len(self.stems) - 1, 1)


class Passages:
    """The sentences of some texts, by the words that they hold."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._all = list(dict.fromkeys(passage for text in texts for passage in _split(text)))
        self.stems = frozenset(stem for passage in self._all for stem in passage.stems)
        self._holding: defaultdict[str, list[int]] = defaultdict(list)
        for number, passage in enumerate(self._all):
            for stem in passage.content:
                self._holding[stem].append(number)

    def nearest(self, claim: Passage, most: int) -> list[Passage]:
        """The one that holds most of its words, then the one with most of the rest, and so on."""
        wanted = set(claim.content)
        found: list[Passage] = []
        while len(found) < most:
            shared = Counter(n for stem in wanted for n in self._holding.get(stem, ()))
            best = max(shared.values(), default=0)
            if best < (2 if found else 1):
                break
            tied = (self._all[n] for n in sorted(shared) if shared[n] == best)
            found.append(max(tied, key=lambda each: claim.pairs_in([each])))
            wanted -= found[-1].content
        return found


@lru_cache(1024)  # The replies of one conversation share their sources.
def _split(text: str) -> tuple[Passage, ...]:
    # In a list of questions and answers, "No." means something only beside its question.
    answered = "\n".join(sentences(text)).replace("?\n", "? ").splitlines()
    pieces = (piece for sentence in answered for piece in _PIECE.findall(sentence))
    return tuple(Passage.of(piece.strip()) for piece in pieces)
