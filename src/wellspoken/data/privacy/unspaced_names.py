"""Korean, Chinese and Japanese names. No capital marks them, but a known surname opens them."""

from collections.abc import Iterator
from functools import cache

import regex

from wellspoken.data.privacy.details import UNSPACED, Detail
from wellspoken.data.privacy.languages import COMMON, zipf
from wellspoken.data.privacy.name_lists import given_names, surnames

UNSPACED_NAME = regex.compile(f"[{UNSPACED}]{{2,}}")

_KO_ENDING = r"(?= ?(?:입니다|이에요|예요|이고|이며|이라고|라고|인데|이야|이요|(?!\p{Hangul})))"
_KO_TITLE = r"(?= ?(?:고객님|선생님|님|씨|드림|올림|입니다|이에요|예요|이?라고 합니다))"
_KO_PARTICLE = r"(?=[은는이가을를의와과도]?(?!\p{Hangul})|에게|한테|께)"
_ZH_CHARACTER = r"[^\P{Han}的了吗呢吧啊呀去来是在我你他她们和请想要有不个这那]"
_JA_NAME = r"(?P<name>\p{Han}{1,4}(?: ?\p{Han}{1,3})?|[\p{Katakana}ー・]{2,12})"
# Each pattern with its language, and whether its wording leaves little doubt.
_PATTERNS = [
    (language, is_sure, regex.compile(pattern))
    for language, is_sure, pattern in (
        (
            "ko",
            True,
            rf"(?:이름|성함|성명)(?:[은이] ?| ?: ?)(?P<name>\p{{Hangul}}{{2,4}}?){_KO_ENDING}",
        ),
        ("ko", False, rf"(?<!\p{{Hangul}})(?P<name>\p{{Hangul}}{{3}}){_KO_TITLE}"),
        ("ko", False, rf"(?:저는|나는|전) (?P<name>\p{{Hangul}}{{3}})(?=이고|이며|인데|이야)"),
        ("ko", None, rf"(?<!\p{{Hangul}})(?P<name>\p{{Hangul}}{{3}}){_KO_PARTICLE}"),
        (
            "zh",
            True,
            rf"(?:我叫|名字[是叫]|姓名[是为:]|[收联聯][件系絡货]人[是:]) ?(?P<name>{_ZH_CHARACTER}{{2,3}})"
            rf"(?!{_ZH_CHARACTER})",
        ),
        ("zh", False, rf"(?:我是|^)(?P<name>{_ZH_CHARACTER}{{2,3}})(?!\p{{Han}})"),
        ("zh", False, rf"(?P<name>{_ZH_CHARACTER}{{1,3}})(?=先生|女士|小姐)"),
        ("zh", True, r"(?:我|免贵)姓(?P<name>\p{Han})"),
        ("ja", True, rf"(?:名前は|氏名[は:]) ?{_JA_NAME}(?=です|と|[\s。、]|$)"),
        ("ja", True, rf"{_JA_NAME}(?=と申します|といいます)"),
        ("ja", False, rf"{_JA_NAME}(?= ?(?:さん|様|さま|です))"),
    )
]
_KO_GRAMMAR = "것면는을를요다고게데죠까니"  # Endings of other words.
# Common in given names, but not in Faker's few.
_MORE_CHARACTERS = "린율빈슬솔찬혁태규석연혜희윤소유채다나라보세근범용형효승한결"
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")


def unspaced_names(text: str) -> Iterator[Detail]:
    if text.isascii() or not UNSPACED_NAME.search(text):
        return
    skipped = "zh" if _KANA.search(text) else "ja"
    for language, is_sure, pattern in _PATTERNS:
        for match in pattern.finditer(text, overlapped=True) if language != skipped else ():
            if _is_a_name(match["name"], language, is_sure):
                yield Detail.of(match, "name", "name")


def surname_of(name: str, language: str) -> str:
    """The known surname that opens it, if any."""
    return next((name[:n] for n in (3, 2, 1) if name[:n] in surnames(language)), "")


def _is_a_name(name: str, language: str, is_sure: bool | None) -> bool:
    """With no wording at all (None), both of its parts must be listed."""
    surname = surname_of(name, language)
    given = name.removeprefix(surname).strip()
    if language == "ja":
        return bool(surname and (len(surname) > 1 or not zipf(name, "ja"))) or (
            bool(is_sure) and zipf(name, "ja") < COMMON
        )
    if not surname:
        return False
    if not given:  # As in "Mr Wang". Many surnames are words too, so only the commonest count.
        return bool(is_sure) or surname in _commonest_chinese_surnames()
    if is_sure is not None and given in given_names(language):
        return is_sure or zipf(name, language) < COMMON
    if zipf(name, language):
        return False
    if is_sure:
        return language == "zh" or (len(given) > 1 and given[-1] not in _KO_GRAMMAR)
    is_plausible = _characters(language).issuperset(given) and zipf(given, language) < COMMON
    return given in given_names(language) or (is_sure is not None and is_plausible)


@cache
def _characters(language: str) -> frozenset[str]:
    """Those that given names are made of."""
    return frozenset("".join(given_names(language)) + _MORE_CHARACTERS)


@cache
def _commonest_chinese_surnames() -> frozenset[str]:
    from faker.providers.person import zh_CN

    return frozenset(list(zh_CN.Provider.last_names)[:100])
