"""The personal details that have a shape: addresses, numbers and keys."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

_PARTS = {
    "LETTER": r"\p{Latin}\d",
    "STREET": "street|avenue|ave|road|boulevard|blvd|parkway|highway",
    "OR_WORD": "st|rd|lane|ln|drive|dr|court|ct|way|place|pl|terrace|square|circle|close|crescent",
    "NAMING": r"(?!(?:minute|hour|day|week|month|year|mile|km|block|of|the|on|in|to|a|and|or)s?\b)",
    "SECRET": r"(?:password|passcode|pwd?|secret|token|api[ _]?key)(?: for \w{1,20})?",
    "LABEL": r"account|acct|customer|member|order|policy|passport|licen[cs]e|routing|ssn|pin|id"
    r"|cv[vc]|sort code|p\.?o\.? box",
    "BEING": r"(?: ?(?:number|no\.?|id|code|#))?(?: is| was|[:=])? {0,2}[\"']?",
}
STREET_WORDS = f"{_PARTS['STREET']}|{_PARTS['OR_WORD']}"

# The first that matches wins. Every repeat is bounded, which keeps the search linear.
_SHAPES = {
    "email": (
        r"[LETTER_.%+'-]{1,64}+ ?@[LETTER-]{1,63}+(?:\.[LETTER-]{1,63}+){1,4}",
        r"[LETTER_.]{1,64}+@[a-z]{0,20}mail(?:,?com)?\b",  # Mistyped.
    ),
    "key": (
        r"(?-i:(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|A[KS]IA|AIza|eyJ)"
        r"(?=[\w.-]{0,60}[A-Z\d]))[\w.-]{15,2000}[\w-]",
        r"(?=[a-z]{0,40}\d)(?=\d{0,40}[a-z])[a-z\d]{32,2000}+",
        r"(?<=PRIVATE KEY-----\s{1,2})[\w+/=\s]{40,8000}+",
        r"(?<=\b(?:SECRET)(?: is| ?[:=]) {0,2}[\"']?)"
        r"(?=[a-z]{0,40}[\d@#$%&*_])[^\s\"']{3,200}[^\s\"'.,]",
    ),
    "card": (
        r"[2-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]?\d{3})?(?!\d)",
        r"(?:3\d{3}[ -]\d{6}[ -]\d{4,5}|[2-6]\d{14,15})(?!\d)",
    ),
    "phone": (
        r"(?:\+?\d{1,3}[ .-]?)?(?:\(\d{3}\)[ -]{0,2}|\d{3}\)?[ .-]{1,2})\d{3}[ .-]{0,3}\d{4}(?!\d)",
        r"\+\d{1,3}(?:[ .()-]{0,2}\d){7,12}(?!\d)",
        r"(?<!\d[-/.:,])(?!\d\d[./-]\d\d[./-]\d\d(?:\d\d)?(?![\d.-]{2}))"  # Not in a date.
        r"\(?0\d{1,4}\)?(?:[ ./-]\d{2,8}){1,4}(?<=[\d ()./-]{11})",
        r"(?:1[3-9]\d{9}|0\d{10}|\d{3}-\d{4}(?![-/]))(?!\d)",
    ),
    "account": (
        r"(?-i:[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?)\b",  # IBAN
        r"\d{3}-\d\d-\d{4}\b|(?<![.,$£€])\d{8,30}+(?![.,]\d)",
        r"(?-i:[A-Z]{2}(?: \d\d){3} [A-D])\b",  # National Insurance
        r"(?-i:(?=[A-Z]{0,30}\d)[A-Z\d]{8,31}+)\b",
        r"(?<=\b(?:LABEL)BEING)"
        r"(?:(?=[a-z-]{0,20}\d)[a-z\d][a-z\d-]{1,30}[a-z\d]|(?-i:[A-Z]{8,30}))\b",
        r"(?<=\buser ?name(?: is| ?:) {0,2})(?=[a-z._]{0,30}\d)[\w.]{2,40}\w",
    ),
    "address": (
        r"\d{1,5}[a-z]?,? (?:NAMING[\w.']{1,20}+ ){1,3}(?:STREET)\b",
        r"\d{1,5}[a-z]?,? (?:(?-i:[A-Z]\w{0,20}+\.?|\d{1,3}(?:st|nd|rd|th)) ){1,3}(?:OR_WORD)\b",
        r"\d{3,5} (?:NAMING\w{3,20}+ ){1,2}(?:st|rd|lane|ln|dr)\b",
        r"\p{L}{2,30}(?:straße|strasse|str\.|weg|gasse|platz|straat) \d{1,4}(?:, \d{5})?",
        r"(?<=\bpost ?code(?: is|:)? )[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}\b",
        r"(?<=(?:\b(?-i:[A-Z]{2})|, \p{L}{2}|\b(?:zip|post(?:al)?) ?(?:code)?(?: is|:)?),? )"
        r"\d{5}(?:-\d{4})?\b",
        r"(?-i:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})\b",
    ),
}
_KINDS = "|".join(f"(?P<{kind}>{'|'.join(shapes)})" for kind, shapes in _SHAPES.items())
_DETAIL = regex.compile(
    regex.sub("|".join(_PARTS), lambda part: _PARTS[part[0]], f"(?<![LETTER_])(?:{_KINDS})"),
    regex.IGNORECASE,
)
# What pasted numbers hold in place of a space or a hyphen. Each is one character, so places stay.
_PLAIN = str.maketrans("\u00a0\u2009\u202f\u2010\u2011\u2012\u2013", "   ----")
_MAY_HOLD_ONE = regex.compile(r"[\d@_]|[A-Z]{8}|sk-|eyJ|AIza|(?i:password|secret|token|key)")


class Detail(NamedTuple):
    start: int
    end: int
    kind: str

    @classmethod
    def of(cls, match: regex.Match[str], kind: str) -> "Detail":
        return cls(match.start(), match.end(), kind)


def shaped_details(text: str) -> Iterator[Detail]:
    if _MAY_HOLD_ONE.search(text):
        text = text if text.isascii() else text.translate(_PLAIN)
        yield from (Detail.of(match, str(match.lastgroup)) for match in _DETAIL.finditer(text))
