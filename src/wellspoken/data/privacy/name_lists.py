"""Common given names and surnames by language, from Faker, and words that only look like them."""

import pkgutil
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module

import regex

from wellspoken.data.languages import COMMON, VERY_COMMON, contrast, zipf

_WORD = regex.compile(r"[\p{L}\p{M}]+")
# Faker's other English locales hold names from languages that are spoken beside English.
_ENGLISH = ("en_US", "en_GB")
# An ordinary word is 5 times as common at home as abroad, and 20 times if it is a name too.
_CONTRAST, _CONTRAST_FOR_A_NAME = 0.7, 1.3
_SHORT_FORMS = "alex andy ben bill bob chris dan dave jim joe kate liz matt mike nick sam tom will"
# Names too, but more often months, days, things or titles. No frequency tells that.
_ALSO_WORDS = """april may june august mai abril julio domingo avril maio augustus mark bill rose
    grace hope joy amber ruby dawn summer autumn holly ivy max don ray pat sue rob guy chase
    hunter ernst wolf heide linde rosa luz paz sol mar flor clara blanca blanche claire pierre
    aurora marina victoria vitória dolores gloria glória graça pilar mercedes rosario serena
    felice bianca saint santa santo san são mr mrs ms dr sir madam mom mum dad god ok okay hi id
    im вера надежда любовь роман лев мир"""


@cache
def given_names(language: str | None = None) -> frozenset[str]:
    """In small letters. Those of every language, if none is given."""
    short = _SHORT_FORMS.split() if language in ("en", None) else []
    return frozenset([*map(str.casefold, listed("first_names", language)), *short])


@cache
def surnames(language: str | None = None) -> frozenset[str]:
    return frozenset(map(str.casefold, listed("last_names", language)))


def is_listed(word: str, language: str | None = None) -> bool:
    return word in given_names(language) or word in surnames(language)


@lru_cache(maxsize=65536)
def is_ordinary(word: str, language: str) -> bool:
    """Whether a word in small letters is usually no name. English words turn up in any language."""
    if language != "en" and not is_listed(word, language) and is_ordinary(word, "en"):
        return True
    frequency = zipf(word, language)
    if frequency >= VERY_COMMON or word in _vocabulary(language):
        return True
    if language == "en":
        if is_listed(word, "en") or (0 < frequency < COMMON and is_listed(word)):
            return contrast(word, "en") >= _CONTRAST_FOR_A_NAME
        return contrast(word, "en") >= _CONTRAST or (frequency >= COMMON and not is_listed(word))
    if not frequency or word in given_names(language):
        return False
    return contrast(word, language) >= _CONTRAST and word not in surnames(language)


def listed(field: str, language: str | None) -> Iterator[str]:
    """The `first_names` or `last_names` that are one word, as they are spelt."""
    for provider in _providers("person", language):
        for name, names in vars(provider).items():
            if field in name and isinstance(names, tuple | list | dict):
                texts = (each for each in names if isinstance(each, str))
                yield from (each for each in texts if each.isalpha() or _WORD.fullmatch(each))


@cache
def _vocabulary(language: str) -> frozenset[str]:
    """Those above, and Faker's filler words. One with a capital may be a name, even in German."""
    lists = [_ALSO_WORDS.split()]
    for each in map(vars, _providers("lorem", language)):
        lists += [each.get("word_list", ()), *each.get("parts_of_speech", {}).values()]
    return frozenset(word for words in lists for word in words if word.islower())


def _providers(topic: str, language: str | None) -> Iterator[type]:
    package = import_module(f"faker.providers.{topic}")
    for module in pkgutil.iter_modules(package.__path__):
        locale = module.name
        if locale in _ENGLISH if language == "en" else language in (None, locale.split("_")[0]):
            yield import_module(f"{package.__name__}.{locale}").Provider
