"""Details that their shape gives away, and numbers that libraries can check."""

import ipaddress
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module

import phonenumbers
import regex
from phonenumbers import PhoneNumber
from stdnum import iban, luhn

from wellspoken.data.languages import LANGUAGES
from wellspoken.data.privacy.details import END, LETTER, START, UNSPACED, Detail, bare

_PROFILES = (
    r"(?:facebook|fb|instagram|twitter|x|github|vk|pinterest|venmo|soundcloud|weibo)\.com/"
    r"(?:profile\.php\?id=|u/)?|(?:t|wa|m|paypal)\.me/|twitch\.tv/|linkedin\.com/in/"
    r"|(?:tiktok|youtube|medium|threads)\.(?:com|net)/@|reddit\.com/u(?:ser)?/|snapchat\.com/add/"
    r"|steamcommunity\.com/(?:id|profiles)/|\.[a-z]{2,6}/(?:users?|profiles?|members?|u)/"
)
# The first that matches wins. Every repeat is bounded, which keeps the search linear.
_SHAPES = {
    "email": (
        rf"{LETTER}(?:{LETTER}|[.%+'-]){{0,63}}+ ?@(?:(?:{LETTER}|-){{1,63}}+\.){{1,4}}"
        rf"{LETTER}{{2,24}}+",
        # In an unspaced script, a domain can be told from the next word only by its ending.
        rf"(?:[a-z\d_.+-]{{1,64}}+|[{UNSPACED}]{{1,4}}+)@(?:[\w-]{{1,63}}+\.){{1,4}}"
        r"(?:[a-z]{2,24}|中国|中國|公司|한국|日本|ไทย)",
        r"[a-z\d_.]{1,64}+@[a-z]{0,20}mail(?:,?com)?\b",  # Mistyped.
        r"[a-z\d_.]{1,64}+ ?[(\[]at[)\]] ?[a-z\d-]{1,63}+"
        r"(?:(?:\.| ?[(\[]dot[)\]] ?)[a-z]{2,9}){1,3}",
    ),
    "key": (
        r"(?-i:(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|A[KS]IA|AIza|eyJ)"
        r"(?=[\w.-]{0,60}[A-Z\d]))[\w.-]{15,2000}[\w-]",
        r"(?=[a-z]{0,40}\d)(?=\d{0,40}[a-z])[a-z\d]{32,2000}+",
        r"(?<=PRIVATE KEY-----\s{1,2})[\w+/=\s]{40,8000}+",
        r"(?<=\bBearer )(?=[a-z]{0,40}\d)[\w.~+/-]{12,2000}+",
    ),
    "card": (
        r"[2-6]\d{3}(?:[ .-]{1,3}\d{4}){3}(?:[ -]?\d{3})?(?!\d)",
        r"(?<!\.)(?:3\d{3}[ .-]\d{6}[ .-]\d{4,5}|[2-6]\d{14,15})(?!\d)",
    ),
    "id": (
        # In these layouts, even if the checksum fails.
        r"(?:\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|\d{6}-[1-4]\d{6})(?!\d)",
        rf"(?-i:[A-Z]{{2}}(?: \d\d){{3}} [A-D]){END}",  # National Insurance
    ),
    "coordinates": (
        r"(?<![.$£€])\d\d?\.\d{4,15}°? ?[NS]?(?:, ?| )-?\d{1,3}\.\d{4,15}(?!\d)",
        r"\d\d?° ?\d\d?['′] ?[\d.]{0,8}[\"″]? ?[NS],? ?"
        r"\d{1,3}° ?\d\d?['′] ?[\d.]{0,8}[\"″]? ?[EWO]",
    ),
    "machine": (rf"[a-f\d]{{2}}(?:[:-][a-f\d]{{2}}){{5}}{END}",),
    # Numbers that look like North America's count even if no exchange has them.
    "phone": (
        r"(?:\+\d{1,3}[ .-]?|1[ .-]?)?(?:\(\d{3}\)[ -]{0,2}|\d{3}\)?[ .-]{1,2})\d{3}[ .-]{0,3}"
        r"\d{4}(?!\d)",
        r"\+\d{1,3}(?:[ .()-]{0,2}\d){7,12}(?!\d)",
        r"(?<!\d[-/.:,])(?!\d\d[./-]\d\d[./-]\d\d(?:\d\d)?(?![\d.-]{2}))"  # Not in a date.
        r"\(?0\d{1,4}\)?(?:[ ./-]\d{2,8}){1,4}(?<=[\d ()./-]{11})",
        r"(?<![$£€-])(?!\d\d0-\d\d00)\d{3}-\d{4}(?![-/\d])",
    ),
    "account": (
        rf"(?-i:[A-Z]{{2}}\d\d(?: ?[A-Z\d]{{4}}){{2,7}}(?: ?[A-Z\d]{{1,3}})?){END}",  # IBAN
        r"(?<![.,]\d{0,30}|\p{Sc})(?!\d{1,4}0{5})\d{8,30}+(?![.,]\d)",
        r"(?<=\D[.,])\d{8,30}+(?![.,]\d)",
        rf"(?-i:(?=[A-Z]{{0,30}}\d)(?=\d{{0,30}}[A-Z])[A-Z\d]{{8,31}}+){END}",
        r"(?<=(?<![\w.])@)(?=[a-z.]{0,30}[\d_])[a-z](?:\.?[a-z\d_]){2,30}+",
        r"[a-z][a-z\d_.]{2,30}+#\d{4}(?!\d)(?<!(?:order|case|ticket|issue)#\d{4})",
    ),
}
_EACH_SHAPE = "|".join(f"(?P<{kind}>{'|'.join(shapes)})" for kind, shapes in _SHAPES.items())
_DETAIL = regex.compile(f"(?i){START}(?:{_EACH_SHAPE})")
_MAY_HOLD_ONE = regex.compile(r"[\d@_]|[(\[]at[)\]]|sk-|eyJ|AIza")
_PROFILE = regex.compile(
    rf"(?i)(?:{START}|(?=\.))(?:{_PROFILES})(?!(?:help|support|settings|login|about)\b)"
    rf"(?P<whose>(?:[.%-]?{LETTER}){{2,100}})"
)
_PASSWORD_IN_LINK = regex.compile(r"://[^\s/:@]{1,64}+:(?P<password>[^\s/@]{1,200}+)@")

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


def shaped_details(text: str) -> Iterator[Detail]:
    if "/" in text:
        yield from (Detail.of(each, "link", "whose") for each in _PROFILE.finditer(text))
        yield from (Detail.of(each, "key", "password") for each in _PASSWORD_IN_LINK.finditer(text))
    if _MAY_HOLD_ONE.search(text):
        yield from (Detail.of(match, str(match.lastgroup)) for match in _DETAIL.finditer(text))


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
