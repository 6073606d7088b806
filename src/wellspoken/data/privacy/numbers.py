"""Telephone, card and identity numbers, and machines' addresses, as libraries know them."""

import ipaddress
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module

import phonenumbers
import regex
from phonenumbers import PhoneNumber
from stdnum import iban, luhn

from wellspoken.data.privacy.details import END, START, Detail, bare
from wellspoken.data.privacy.languages import LANGUAGES

# People write to a firm from abroad, so long numbers are tried in these regions too.
_LARGE_REGIONS = ("US", "GB", "IN", "BR", "RU", "ES", "FR", "DE", "IT", "MX", "CN", "JP", "KR")
# A checksum holds by chance one time in ten, so each has the layout that it is written in.
_IDS = {
    "us.ssn": r"\d{3}([ .-])\d\d\1\d{4}",
    "br.cpf": r"\d{3}[. ]?\d{3}[. ]?\d{3}[ -]\d\d",
    "ca.sin": r"\d{3}-\d{3}-\d{3}",
    "ch.ssn": r"756\.\d{4}\.\d{4}\.\d\d",
    "cl.rut": r"\d\d?\.?\d{3}\.?\d{3}-[\dkK]",
    "cn.ric": r"\d{17}[\dXx]",
    "es.dni": r"\d\d\.?\d{3}\.?\d{3}[ -]?[A-Za-z]",
    "es.nie": r"[XYZ]-?\d{7}-?[A-Z]",
    "fi.hetu": r"\d{6}[A+-]\d{3}[\dA-Y]",
    "fr.nir": r"[12] ?\d\d ?\d\d ?\d[\dAB] ?\d{3} ?\d{3} ?\d\d",
    "in_.aadhaar": r"\d{4}[ -]\d{4}[ -]\d{4}",
    "in_.pan": r"[A-Z]{5}\d{4}[A-Z]",
    "it.codicefiscale": r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",
    "kr.rrn": r"\d{6}-\d{7}",
    "mx.curp": r"[A-Z]{4}\d{6}[A-Z]{6}[A-Z\d]\d",
    "se.personnummer": r"\d{6}(?:\d\d)?[+-]\d{4}",
}
_ID_LAYOUTS = {name: regex.compile(f"{START}{layout}{END}") for name, layout in _IDS.items()}
_IBAN = regex.compile(rf"(?i){START}[a-z]{{2}}\d\d(?: ?[a-z\d]{{4}}){{2,7}}(?: ?\d{{1,3}})?{END}")
_IP = regex.compile(
    rf"(?i){START}(?<!\d\.|\b(?:version|build|v|firmware|update|patch|driver):? )"
    rf"(?:\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\.\d)|(?:[a-f\d]{{0,4}}:){{2,7}}[a-f\d]{{1,4}}){END}"
)
_CURRENCY = r"[\p{Sc}%]|(?:usd|eur|gbp|brl|rub|euros?|dollars|reais|руб\w*|kr|zł)\b|[원元円]"
_DIGIT_RUN = regex.compile(
    rf"{START}(?<!\p{{Sc}} ?|\d[.,:/-])\+?\(?\+?\d++(?:(?:\) ?-?| ?\(| - |[ ./-])\d++)*+{END}"
)
_CHUNK = regex.compile(r"\S+(?: - \S+)*")
_AFTER_AN_AMOUNT = regex.compile(rf"(?i) ?(?:{_CURRENCY})|[,:]\d\d\b")
_NO_DETAIL = regex.compile(
    # Dates
    r"(?:.* )?(?:\d\d?([./-])\d\d?\1(?:19|20)?\d\d|(?:19|20)\d\d([./-])\d\d?\2\d\d?)(?: .*)?"
    r"|\d\d?\.\d\d ?- ?\d\d?\.\d\d|\d+0 ?- ?\d+00|(?:(?:19|20)\d\d[ /-]{0,3}){2,}"  # Ranges
    r"|\d+\.\d+|[1-9]\d{0,2}(?:\.\d{3})+|[1-9]\d{0,2}(?: \d{3})* 000|(?:\d+0 )+\d+0"  # Amounts
    r"|\d\d?(?:\.\d+){2,3}|97[89]-[\d-]{13}|(?:[1-9]\d? )+\d\d?"  # Versions, books and lists
)
_SHORTEST, _LONGEST_PHONE, _MOST_CHUNKS = 7, 15, 7
_TABLE = 16  # With more numbers than this in a row, each stands for itself.


def numbered_details(text: str, language: str) -> Iterator[Detail]:
    if ":" in text or "." in text:
        yield from (Detail.of(each, "machine") for each in _IP.finditer(text) if _is_ip(each[0]))
    if sum(map(str.isdecimal, text)) < 4:
        return
    for name, layout in _ID_LAYOUTS.items():
        for match in layout.finditer(text):
            if import_module(f"stdnum.{name}").is_valid(bare(match[0])):
                yield Detail.of(match, "id")
    yield from (Detail.of(m, "account") for m in _IBAN.finditer(text) if iban.is_valid(m[0]))
    for run in _DIGIT_RUN.finditer(text):
        if len(run[0]) >= _SHORTEST and not _AFTER_AN_AMOUNT.match(text, run.end()):
            yield from _in_run(run, language)


@lru_cache(maxsize=4096)
def telephone_number(text: str, language: str) -> PhoneNumber | None:
    digits, own = bare(text), LANGUAGES[language].regions.split()
    if not (digits.isdecimal() and _SHORTEST <= len(digits) <= _LONGEST_PHONE):
        return None
    is_international = "+" in text[:2]
    is_valid = phonenumbers.is_possible_number if is_international else phonenumbers.is_valid_number
    for region in [None] if is_international else [*own, *_LARGE_REGIONS * (len(digits) > 8)]:
        try:
            number = phonenumbers.parse("+" * is_international + digits, region)
        except phonenumbers.NumberParseException:
            continue
        # Germany has numbers of almost any length, but they are written with a 0 before them.
        if is_valid(number) and (region not in ("DE", "AT") or digits[0] == "0"):
            return number
    return None


def is_toll_free(text: str, language: str) -> bool:
    number = telephone_number(text, language)
    firms = (phonenumbers.PhoneNumberType.TOLL_FREE, phonenumbers.PhoneNumberType.UAN)
    return number is not None and phonenumbers.number_type(number) in firms


def _in_run(run: regex.Match[str], language: str) -> Iterator[Detail]:
    """Spaces part a number's groups, and also one number from the next: the longest is taken."""
    if _NO_DETAIL.fullmatch(run[0]) and " " not in run[0]:
        return
    chunks = [each.span() for each in _CHUNK.finditer(run.string, *run.span())]
    done, most = 0, 1 if len(chunks) > _TABLE else _MOST_CHUNKS
    for first, (start, _) in enumerate(chunks):
        for _, end in reversed(chunks[first : first + most]) if start >= done else ():
            if end - start >= _SHORTEST and (kind := _kind_of(run.string[start:end], language)):
                yield Detail(start, end, kind)
                done = end
                break


@lru_cache(maxsize=4096)
def _kind_of(number: str, language: str) -> str | None:
    digits = bare(number)
    if _NO_DETAIL.fullmatch(number) and not regex.fullmatch(r"0\d(?: \d\d){4}", number):
        return None
    is_in_fours = regex.fullmatch(r"[2-6]\d{3}(?:[ ./-]?\d{3,6})+", number)
    if is_in_fours and 13 <= len(digits) <= 19 and luhn.is_valid(digits):
        return "card"
    # Digits alone are as often the number of an order, and are swapped as that.
    is_laid_out = not number.isdecimal() or number[0] == "0" or len(digits) == 11
    if is_laid_out and telephone_number(number, language):
        return "phone"
    return "account" if len(digits) > 8 and regex.fullmatch(r"\d+(?:[./-]\d+)+", number) else None


def _is_ip(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    # A router's own address, a mask or a public name server is advice, and points at nobody.
    advised = regex.fullmatch(
        r"(\d)\.\d\.(?:\1\.\1|\d\.\d)|192\.168\.[01]\.(?:1|254)|255\..*", text
    )
    return not (advised or address.is_loopback or len(text) < _SHORTEST)
