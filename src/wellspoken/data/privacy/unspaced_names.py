"""Korean, Chinese and Japanese names. No capital marks them, but a known surname opens them."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache

import regex

from wellspoken.data.languages import COMMON, zipf
from wellspoken.data.privacy.details import UNSPACED, Detail
from wellspoken.data.privacy.name_lists import given_names, surnames

UNSPACED_NAME = regex.compile(f"[{UNSPACED}]{{2,}}")


class _Cue(IntEnum):
    """How strongly the wording says that a name stands there."""

    NONE = 0
    WEAK = 1  # "I am ...", which may go on "a student".
    TITLE = 2
    INTRODUCTION = 3


_KO_NAME = r"(?<!\p{Hangul})(?P<name>\p{Hangul}{3})"
_KO_IS = "입니다|이에요|예요|이고|이며|이?라고|인데|이야|이요"
_ZH_CHARACTER = r"[^\P{Han}的了吗呢吧啊呀去来是在我你他她们和请想要有不个这那]"
_ZH_NAME = rf"(?P<name>{_ZH_CHARACTER}{{2,3}})"
_JA_NAME = r"(?P<name>\p{Han}{1,4}(?: ?\p{Han}{1,3})?|[\p{Katakana}ー・]{2,12})"
_WORDING = {
    "ko": {
        _Cue.INTRODUCTION: r"(?:이름|성함|성명)(?:[은이] ?| ?: ?)(?P<name>\p{Hangul}{2,4}?)"
        rf"(?= ?(?:{_KO_IS})|(?!\p{{Hangul}}))",
        _Cue.TITLE: rf"{_KO_NAME}(?= ?(?:고객님|선생님|님|씨|드림|올림))",
        _Cue.WEAK: rf"{_KO_NAME}(?= ?(?:{_KO_IS}))",
        _Cue.NONE: rf"{_KO_NAME}(?=[은는이가을를의와과도]?(?!\p{{Hangul}})|에게|한테|께)",
    },
    "zh": {
        _Cue.INTRODUCTION: "(?:我叫|名字[是叫]|姓名[是为:]|[收联聯][件系絡货]人[是:]) ?"
        rf"{_ZH_NAME}(?!{_ZH_CHARACTER})|(?:我|免贵)姓(?P<name>\p{{Han}})",
        _Cue.TITLE: rf"(?P<name>{_ZH_CHARACTER}{{1,3}})(?=先生|女士|小姐)",
        _Cue.WEAK: rf"(?:我是|^){_ZH_NAME}(?!\p{{Han}})",
    },
    "ja": {
        _Cue.INTRODUCTION: rf"(?:名前は|氏名[は:]) ?{_JA_NAME}(?=です|と|[\s。、]|$)"
        rf"|{_JA_NAME}(?=と申します|といいます)",
        _Cue.WEAK: rf"{_JA_NAME}(?= ?(?:さん|様|さま|です))",
    },
}
_PATTERNS = [
    (language, cue, regex.compile(pattern))
    for language, patterns in _WORDING.items()
    for cue, pattern in patterns.items()
]
_KO_ENDINGS = "것면는을를요다고게데죠까니"  # Of other words.
_KO_SHARED_ENDINGS = "한히로서의에도가이적자"  # Of other words and of names.
# Common in Korean given names, but not in Faker's few.
_MORE_CHARACTERS = "린율빈슬솔찬혁태규석연혜희윤소유채다나라보세근범용형효승한결길"
_WHOLE = regex.compile(r"\p{Hangul}{3}|\p{Han}{2,3}(?: ?\p{Han}{1,2})?")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")


def unspaced_names(text: str) -> Iterator[Detail]:
    if text.isascii() or not UNSPACED_NAME.search(text):
        return
    skipped = "zh" if _KANA.search(text) else "ja"
    for language, cue, pattern in _PATTERNS:
        for match in pattern.finditer(text, overlapped=True) if language != skipped else ():
            if _is_a_name(match["name"], language, cue):
                yield Detail.of(match, "name", "name")


def is_an_unspaced_name(text: str) -> bool:
    """Whether it can be a name and no more, where one is expected."""
    if text.isascii() or not _WHOLE.fullmatch(text):
        return False
    languages = ("ko", "zh") if len(text) < 4 else ()
    is_such = any(_is_a_name(text, each, _Cue.INTRODUCTION) for each in languages)
    return is_such or _is_a_name(text, "ja", _Cue.WEAK)


def surname_of(name: str, language: str) -> str:
    """The known surname that opens it, if any."""
    return next((name[:n] for n in (3, 2, 1) if name[:n] in surnames(language)), "")


def _is_a_name(name: str, language: str, cue: _Cue) -> bool:
    surname, frequency = surname_of(name, language), zipf(name, language)
    given, is_introduced = name.removeprefix(surname).strip(), cue == _Cue.INTRODUCTION
    if language == "ja":
        is_listed = bool(surname) and (len(surname) > 1 or not frequency)
        return is_listed or (is_introduced and frequency < COMMON)
    if not surname:
        return False
    if not given:  # As in "Mr Wang". Many surnames are words too, so only the commonest count.
        return is_introduced or surname in _commonest_chinese_surnames()
    if given in given_names(language):
        return is_introduced or not frequency or (cue > _Cue.NONE and frequency < COMMON)
    if cue == _Cue.NONE or given[-1] in _KO_ENDINGS:
        return False
    is_plausible = _characters(language).issuperset(given) and zipf(given, language) < COMMON
    if frequency:  # A word, or a name that somebody famous has.
        is_rare = frequency < COMMON and given[-1] not in _KO_SHARED_ENDINGS
        return cue >= _Cue.TITLE and is_plausible and is_rare
    if is_introduced:
        return language == "zh" or len(given) > 1
    if is_plausible or language != "ko" or cue == _Cue.WEAK:
        return is_plausible
    holds_a_word = zipf(name[:2], "ko") or zipf(given, "ko") >= COMMON
    return not holds_a_word and given[-1] not in _KO_SHARED_ENDINGS


@cache
def _characters(language: str) -> frozenset[str]:
    """Those that given names are made of."""
    return frozenset("".join(given_names(language)) + _MORE_CHARACTERS)


@cache
def _commonest_chinese_surnames() -> frozenset[str]:
    from faker.providers.person import zh_CN

    return frozenset(list(zh_CN.Provider.last_names)[:100])
