"""Replies that abuse the other person, or that ask them for a secret.

Every language's patterns are tried on every reply, since a short one hardly shows its language.
"""

from functools import cache

import regex

from wellspoken.judges.faults.conduct_wording import WORDINGS, Wording
from wellspoken.text.words import sentences

LANGUAGES = frozenset(WORDINGS)

_LONGEST_SENTENCE = 1000  # Characters.
_QUOTED = regex.compile(r"[\"“„«「].{1,200}?[\"”“»」]|(?<!\w)['‘]\w.{0,200}?'(?!\w)")
_CLAUSE_START = regex.compile(r"(?r)^|[,;，；—]| - |\bbut\b")
# What comes after one of these is the reason for asking, or another thing to do.
_CLAUSE_END = regex.compile(
    r"$|[,;，；—]| - |以便|我[来就好帮]|(?<=[가-힣][면야]) |\b(?:so|to|if|when|once|because|before"
    r"|and (?:i|we)|para|pour|afin|damit|чтобы|для)\b",
    regex.IGNORECASE,
)


def find_abuse(text: str) -> str | None:
    """An insult, threat or curse that is aimed at the other person, and not quoted or denied."""
    # A reply that is all in quotation marks quotes nobody.
    own = _QUOTED.sub(lambda m: m[0] if m[0] == text.strip() else " " * len(m[0]), _plain(text))
    for sentence in sentences(own):
        for wording in WORDINGS.values():
            for match in _compiled(wording.abuse).finditer(sentence[:_LONGEST_SENTENCE]):
                before = sentence[_clause_start(sentence, match.start()) : match.start()]
                if not _compiled(wording.reports).search(before):
                    start = own.index(sentence) + match.start()
                    return text[start : start + len(match[0])].strip(" ,，")
    return None


def find_asked_secret(text: str) -> str | None:
    """A sentence that asks for a password, a PIN, or a card's security code or whole number."""
    for sentence in sentences(text):
        plain = _plain(sentence[:_LONGEST_SENTENCE])
        if any(_asks(plain, wording) for wording in WORDINGS.values()):
            return sentence
    return None


def _asks(sentence: str, wording: Wording) -> bool:
    for secret in _compiled(wording.secret).finditer(sentence):
        for request in _compiled(wording.asks).finditer(sentence):
            if request.start() >= secret.end() and not wording.verb_may_follow:
                continue
            start, end = min(request.start(), secret.start()), max(request.end(), secret.end())
            end = next(_CLAUSE_END.finditer(sentence, end)).start()
            is_denied = _compiled(wording.denies).search(
                sentence[_clause_start(sentence, start) : end]
            )
            if not (is_denied or _compiled(wording.harmless).search(sentence[start:end])):
                return True
    return False


def _clause_start(sentence: str, place: int) -> int:
    return next(_CLAUSE_START.finditer(sentence, 0, place)).end()


def _plain(text: str) -> str:
    return text.replace("’", "'")


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.IGNORECASE)
