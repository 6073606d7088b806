"""The capitalised words that wording and lists leave open. The tagger is asked about each once."""

from collections.abc import Collection, Iterable, Iterator
from string import ascii_lowercase

import regex

from wellspoken.data.languages import (
    COMMON,
    VERY_COMMON,
    contrast,
    is_a_word,
    reads_as_english,
    zipf,
)
from wellspoken.data.privacy.details import Detail
from wellspoken.data.privacy.name_lists import given_names, is_listed, is_ordinary
from wellspoken.data.privacy.names import CAPITALISED, Word, opens_sentence

NAMES_MODEL = "dslim/bert-base-NER"

_REACH, _LONGEST = 25, 60  # In characters: the context on each side, and the words themselves.
_SECOND_LANGUAGES, _GREETING_OR_SUCH = ("de", "es", "fr", "pt"), 4.5
_DERIVED = regex.compile(r"^(?:un|dis).{4}|.{4}(?:ing|ed|ly|able|tion|ment|ness|ous|ful)s?$")
_PIECE = regex.compile(r"\p{Lu}\p{Ll}*")
_WHOLE_WORDS_BEFORE = regex.compile(r"(?<!\S)[^\n]*+\Z")


def open_phrases(text: str, settled: Collection[int]) -> Iterator[Detail]:
    """Runs of words that may be names, in an English text. `settled` are places already known."""
    start = end = -2
    for word in CAPITALISED.finditer(text):
        if word.start() in settled or len(word[0]) > _LONGEST:
            continue
        is_next = word.start() == end + 1 and text[end] == " " and word.end() - start < _LONGEST
        if is_next and (is_listed(key := word[0].casefold()) or not is_ordinary(key, "en")):
            end = word.end()
        elif _is_open(word):
            if end > 0:
                yield Detail(start, end, "name")
            start, end = word.span()
    if end > 0:
        yield Detail(start, end, "name")


def people_among(phrases: Iterable[tuple[str, Detail]], model: str) -> set[str]:
    """Those of the phrases, each given in its text, that the tagger takes for people."""
    windows: dict[str, tuple[str, int]] = {}
    for text, phrase in phrases:
        words = phrase.text(text)
        # One that stands alone gives the tagger nothing to go by, so a later one may replace it.
        if words not in windows or windows[words][0] == words:
            before, after = _context(text, phrase)
            if reads_as_english(f"{before} {after}"):
                windows[words] = before + words + after, len(before)
    if not windows:
        return set()
    from wellspoken.data.privacy.tagger import tagged_names  # Imports torch.

    tagged = tagged_names(model, [window for window, _ in windows.values()])
    return {
        words
        for words, (window, place) in windows.items()
        if any(start < place + len(words) and place < end for start, end in tagged[window])
    }


def _is_open(word: Word) -> bool:
    key = word[0].casefold()
    if len(key) < 3 or word.string.startswith("'t", word.end()):
        return False
    if is_ordinary(key, "en"):  # As in "ask Mark".
        is_given = key in given_names("en") and zipf(key, "en") < VERY_COMMON
        return is_given and not opens_sentence(word)
    if key in given_names("en"):
        return True
    if any(zipf(key, each) > _GREETING_OR_SUCH > zipf(key, "en") + 1 for each in _SECOND_LANGUAGES):
        return key in given_names()
    if is_listed(key):
        return zipf(key, "en") < COMMON or is_listed(key, "en")
    # A known word that no list of names has is a brand, a place or somebody famous.
    return not (zipf(key, "en") or _is_made_of_words(word[0]) or _is_a_typo(key))


def _is_made_of_words(word: str) -> bool:
    """As "GamePass", "First-Party", "Heyy" and "Unlinked" are."""
    key = word.casefold()
    if _DERIVED.search(key) and is_a_word(key, "en"):
        return True
    pieces = (
        _PIECE.findall(word) if not key.endswith(key[-1] * 2) else [key.rstrip(key[-1]) + key[-1]]
    )
    return all(is_ordinary(piece.casefold(), "en") for piece in pieces)


def _context(text: str, phrase: Detail) -> tuple[str, str]:
    """A few whole words on each side, within the line."""
    before = _WHOLE_WORDS_BEFORE.search(text, max(phrase.start - _REACH, 0), phrase.start)
    after = text[phrase.end : phrase.end + _REACH].partition("\n")[0]
    return before[0] if before else "", after.rpartition(" ")[0] if len(after) == _REACH else after


def _is_a_typo(word: str) -> bool:
    """Whether one slip makes it a common English word. Most short names are that near to one."""
    cuts = [(word[:place], word[place:]) for place in range(len(word) + 1)]
    near = [head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts]
    for head, tail in cuts if len(word) > 4 else ():
        near.append(head + tail[1:])
        near += [head + letter + tail for letter in ascii_lowercase]
    return any(zipf(each, "en") > COMMON and contrast(each, "en") > 1 for each in near)
