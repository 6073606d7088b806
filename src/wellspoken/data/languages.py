"""Which language a conversation is in, and which words are ordinary in it."""

from functools import cache, lru_cache
from math import log10
from typing import NamedTuple

import regex


class Language(NamedTuple):
    name: str
    regions: str = ""  # Whose telephone numbers its writers give without a country code.


LANGUAGES = {
    "ar": Language("Arabic", "SA EG AE MA"),
    "bg": Language("Bulgarian", "BG"),
    "bn": Language("Bengali", "BD IN"),
    "ca": Language("Catalan", "ES"),
    "cs": Language("Czech", "CZ"),
    "da": Language("Danish", "DK"),
    "de": Language("German", "DE AT CH"),
    "el": Language("Greek", "GR"),
    "en": Language("English", "US GB IN AU"),
    "es": Language("Spanish", "ES MX AR CO CL"),
    "fa": Language("Persian", "IR"),
    "fi": Language("Finnish", "FI"),
    "fr": Language("French", "FR BE CH CA"),
    "he": Language("Hebrew", "IL"),
    "hi": Language("Hindi", "IN"),
    "hu": Language("Hungarian", "HU"),
    "id": Language("Indonesian", "ID"),
    "it": Language("Italian", "IT"),
    "ja": Language("Japanese", "JP"),
    "ko": Language("Korean", "KR"),
    "nl": Language("Dutch", "NL BE"),
    "no": Language("Norwegian", "NO"),
    "pl": Language("Polish", "PL"),
    "pt": Language("Portuguese", "BR PT"),
    "ro": Language("Romanian", "RO"),
    "ru": Language("Russian", "RU"),
    "sk": Language("Slovak", "SK"),
    "sv": Language("Swedish", "SE"),
    "tr": Language("Turkish", "TR"),
    "uk": Language("Ukrainian", "UA"),
    "vi": Language("Vietnamese", "VN"),
    "zh": Language("Chinese", "CN TW HK"),
    "th": Language("Thai", "TH"),
    "other": Language("other languages"),
}
_WITHOUT_WORD_LIST = ("th", "other")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+(?:'\p{Ll}++)?")
_SAMPLE = 1000  # Characters, which is plenty to tell a language by.
_ENOUGH_WORDS = 50
_ABROAD = ("de", "pt")  # What English is compared with: one language of each neighbouring family.
_SCRIPTS = {"ko": r"\p{Hangul}", "ja": r"[\p{Hiragana}\p{Katakana}]", "zh": r"\p{Han}"}

# On the Zipf scale, where 3 is once in a million words and 6 once in a thousand.
RARE, COMMON, VERY_COMMON = 3.0, 4.0, 5.6
_HARDLY_EVER = 3e-8  # A share of all words. Below it, the lists hold user names too.


def language_of(text: str) -> str:
    sample = text[:_SAMPLE]
    if reads_as_english(sample):
        return "en"
    for language, script in _SCRIPTS.items():
        if 10 * len(regex.findall(script, sample)) > len(sample):
            return language
    import py3langid  # Takes a second to load, which English data is spared.

    # On a few words, its best guess may be a neighbour of the right language.
    guesses = [code for code, _ in py3langid.rank(sample)[: 4 if len(sample) < 200 else 1]]
    known = [code for code in guesses if code in LANGUAGES] or ["other"]
    words = _WORD.findall(sample.casefold()) if len(known) > 1 else []
    return max(known, key=lambda code: sum(zipf(word, code) for word in words))


def reads_as_english(text: str) -> bool:
    words = _WORD.findall(text)
    telling = [word for word in words if not word[0].isupper()] or words  # Names tell nothing.
    telling = [word.casefold() for word in telling[:_ENOUGH_WORDS]]
    english = [zipf(word, "en") for word in telling]
    common, known = (sum(each >= least for each in english) for least in (COMMON, RARE))
    # English has "die", "hat" and "bin" too.
    abroad = max(sum(zipf(word, each) for word in telling) for each in _ABROAD)
    return common >= 0.6 * len(telling) and known >= 0.75 * len(telling) and sum(english) >= abroad


@lru_cache(maxsize=131072)
def zipf(word: str, language: str) -> float:
    """How common a word in small letters is: 0 if it is rarer than `RARE`."""
    frequency = _frequencies(language).get(word)
    return log10(frequency) + 9 if frequency else 0.0


def is_a_word(word: str, language: str) -> bool:
    """Whether the language has it at all, or English does. This may load the long lists."""
    if zipf(word, language) or zipf(word, "en"):
        return True
    return any(_frequencies(each, "best").get(word, 0) > _HARDLY_EVER for each in ("en", language))


@lru_cache(maxsize=65536)
def contrast(word: str, language: str) -> float:
    """How much commoner it is here than abroad. Names travel, and ordinary words do not."""
    abroad = _ABROAD if language == "en" else ("en",)
    return zipf(word, language) - max(min(zipf(word, each) for each in abroad), RARE - 0.5)


@cache
def _frequencies(language: str, size: str = "small") -> dict[str, float]:
    if language in _WITHOUT_WORD_LIST:
        return {}
    from wordfreq import get_frequency_dict

    return get_frequency_dict("nb" if language == "no" else language, size)
