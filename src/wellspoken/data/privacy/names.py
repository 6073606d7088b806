"""People's names: those of the speakers, those that the wording gives away, and a tagger's."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import regex
from faker.providers.lorem import en_US as english
from faker.providers.person import en_GB, en_US

from wellspoken.data.privacy.patterns import Detail
from wellspoken.data.speakers import role_called

Tagger = Callable[[Sequence[str]], Iterable[Iterable[str]]]  # The names in each text.

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+(?:['’-]\p{Lu}[\p{L}\p{M}]++)?")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]{2,}")
_TITLED = r"(?:[OD]['’])?\p{Lu}\p{Ll}[\p{L}\p{M}]*+(?:['’-]\p{Lu}\p{L}++)?"
_TWO_WORDS = regex.compile(rf"\b({_TITLED})[ ]({_TITLED})")
_TITLE = r"(?:mrs?|ms|miss|dr|prof)\.?|(?:my|full|first|last) name(?: is|'s|’s|:)|name:"
_CUED = regex.compile(
    rf"\b(?i:{_TITLE}) ++({_TITLED}(?: {_TITLED}){{0,2}})"
    r"|\b(?i:(?:my|full) name(?: is|:)) ++(\p{Ll}{2,}(?: \p{Ll}{2,})?)"
)
_GREETING = "hi|hey|hello|dear|thanks|thank you|bye|i am|i['’]m|this is|regards|cheers"
_ADDRESSED = regex.compile(rf"\b(?i:{_GREETING}),? ({_TITLED})")
_NOT_NAMES = """am an as at be by do go he hi if in is it me my no of oh ok on or so to up us we was
    are has had been were did does said sir madam mom mum dad god thanks hello sorry okay yes please
    mr mrs ms miss dr user support admin bot id im spelled spelt incorrect misspelled"""


@cache
def given_names() -> tuple[str, ...]:
    return _uncommon([*en_US.Provider.first_names, *en_GB.Provider.first_names])


@cache
def surnames() -> tuple[str, ...]:
    return _uncommon([*en_US.Provider.last_names, *en_GB.Provider.last_names])


@cache
def _common_words() -> frozenset[str]:
    return frozenset(map(str.casefold, [*english.Provider.word_list, *_NOT_NAMES.split()]))


def _uncommon(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({n for n in names if n.isalpha() and n.casefold() not in _common_words()}))


class Names:
    """Learns a corpus's names. A whole one is then found in any chat, and its parts where it is."""

    def __init__(
        self, texts: Collection[str], speakers: Iterable[str], tagger: Tagger | None
    ) -> None:
        self._given = frozenset(map(str.casefold, given_names()))
        counts = Counter(word for text in texts for word in _WORD.findall(text))
        # People type names in small letters too, but seldom more often than with a capital.
        self._ordinary = _common_words() | {
            word
            for word, count in counts.items()
            if word.islower() and count > 3 * counts[word.title()] + 2
        }
        self._in_text = {text: names for text in texts if (names := list(self._by_wording(text)))}
        if tagger:
            unsure = [text for text in texts if self._may_hold_one(text)]
            for text, tagged in zip(unsure, tagger(unsure), strict=True):
                self._in_text.setdefault(text, []).extend(tagged)
        people = [name for name in set(speakers) if not role_called(name)]
        self._speakers = {part for name in people for part in self._parts(name)}
        unspaced = sorted((name for name in people if _UNSPACED.fullmatch(name)), key=len)
        self._unspaced = regex.compile(r"\L<names>", names=unspaced) if unspaced else None
        whole = (self._parts(n) for names in (people, *self._in_text.values()) for n in names)
        self._pairs = {(parts[0], parts[-1]) for parts in whole if len(parts) > 1}

    def in_conversation(self, texts: Sequence[str], speakers: Iterable[str]) -> set[str]:
        """The parts of its people's names, in small letters."""
        names = [*speakers, *(name for text in texts for name in self._in_text.get(text, ()))]
        found = {part for name in names if not role_called(name) for part in self._parts(name)}
        for text in texts:
            words = _WORD.findall(text)
            keys = list(map(str.casefold, words))
            found.update(key for pair in pairwise(keys) if pair in self._pairs for key in pair)
            found.update(
                key
                for key, word in zip(keys, words, strict=True)
                if key in self._speakers and word.istitle() and key not in self._ordinary
            )
        return found

    def details(self, text: str, parts: Collection[str]) -> Iterator[Detail]:
        """Where the `parts` stand. Will and Mark count only with a capital, inside a sentence."""
        matches = list(_WORD.finditer(text)) if parts else []
        keys = ["", *(match[0].casefold() for match in matches), ""]
        for before, match, key, after in zip(keys, matches, keys[1:], keys[2:], strict=False):
            is_beside_another = (before, key) in self._pairs or (key, after) in self._pairs
            following = text[match.end() : match.end() + 1]
            if key in parts:
                opens = text[max(match.start() - 2, 0) : match.start()].strip() in (
                    "",
                    ".",
                    "!",
                    "?",
                )
                stands_out = match[0].istitle() and (not opens or following in ",!.")
                if key not in self._ordinary or stands_out or is_beside_another:
                    yield Detail.of(match, "name")
            elif len(key) > 4 and _is_a_handle(key, following, parts):
                number = regex.match(r"\d*", text, pos=match.end())
                yield Detail(match.start(), number.end() if number else match.end(), "account")
        for match in self._unspaced.finditer(text) if self._unspaced else ():
            yield Detail.of(match, "name")

    def _parts(self, name: str) -> list[str]:
        return [word.casefold() for word in _WORD.findall(name) if len(word) > 1]

    def _by_wording(self, text: str) -> Iterator[str]:
        for titled, small in _CUED.findall(text):
            words = (titled or small).split()
            kept = [w for w in words if w.casefold() not in _common_words()]
            if (titled and words[0].casefold() not in _NOT_NAMES.split()) or words[:1] == kept[:1]:
                yield " ".join([words[0], *(w for w in words[1:] if w in kept)])
        for name in _ADDRESSED.findall(text):
            if name.casefold() in self._given:
                yield name
        for first, last in _TWO_WORDS.findall(text, overlapped=True):
            if first.casefold() in self._given and last.casefold() not in self._ordinary:
                yield f"{first} {last}"

    def _may_hold_one(self, text: str) -> bool:
        """The tagger is slow, and it needs a capital anyway."""
        titled = (word.casefold() for word in _WORD.findall(text) if word[0].isupper())
        return any(len(word) > 1 and word not in self._ordinary for word in titled)


def _is_a_handle(word: str, following: str, parts: Collection[str]) -> bool:
    """As `jsmith42` and `janesmith` are for Jane Smith."""
    held = [part for part in parts if len(part) > 2 and part in word]
    return bool(held) and (following.isdigit() or sum(map(len, held)) >= len(word))
