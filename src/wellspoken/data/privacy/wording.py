"""The wording that stands before a person's name, in the usual languages."""

import re
from collections.abc import Iterator

import regex

from wellspoken.data.privacy.details import UNSPACED, lowered

_LETTER = rf"[^\W\d_{UNSPACED}]"
WORD = regex.compile(rf"{_LETTER}++(?:['’-](?=\p{{Lu}}\p{{Ll}}){_LETTER}++)?")

# What follows is a name, even in small letters.
_INTRODUCTIONS = (
    "(?:my|his|her|full|first|last|sur|middle|maiden) ?name(?: is|'s|:)|under the name(?: of)?"
    "|mein (?:vor|nach)?name ist|ich hei(?:ß|ss)e|meu nome (?:completo )?[ée]|me chamo|chamo-me"
    "|me llamo|mi nombre (?:completo )?es|je m'appelle|mon (?:pré)?nom est|mi chiamo|mio nome è"
    "|mijn naam is|ik heet|nazywam się|mam na imię|jmenuji se|j[ae]g he[td]+er|mitt namn är"
    "|nimeni on|a nevem|numele meu este|mă numesc|benim adım|ismim|nama saya|tên tôi là"
    "|меня зовут|мо[её] имя|моя фамилия|мене звати|με λένε|ονομάζομαι|اسمي|मेरा नाम|שמי|קוראים לי"
)
_TITLES = (
    r"(?:mrs?|ms|mx|dr|dra|prof|sra?|srta|mme|mlle|sig|dott|dhr|mevr)\.?|miss|herrn?|frau|senhora?"
    r"|dona|señora?|doña|monsieur|madame|signora?|meneer|mevrouw|pani?|господин|госпожа"
)
_FIELDS = "(?:name|vorname|nachname|nome|nombre|nom|prénom|naam|имя|фио|customer|recipient|attn)"
_GREETINGS = (
    "hi|hey|hello|dear|thanks|thank you|bye|sorry|welcome|good (?:morning|afternoon|evening)"
    "|hallo|liebe[r]?|danke|guten (?:tag|morgen|abend)|olá|oi|obrigad[oa]|prezad[oa]|car[oa]"
    "|bom dia|boa (?:tarde|noite)|hola|gracias|estimad[oa]|buenos días|bonjour|salut|merci"
    "|ch[eè]re?|ciao|grazie|buongiorno|gentile|hoi|beste|bedankt|hej|cześć|merhaba"
    "|привет|здравствуйте|спасибо"
)
_SELF = "i am|i'm|im|this is|call me|ich bin|hier ist|sou(?: [oa])?|soy|je suis|sono|ik ben|это|я"
_CLOSINGS = (
    "regards|sincerely|cheers|best|wishes|thanks|thank you|yours(?: truly| faithfully)?|warmly"
    "|gr(?:ü|ue|u)(?:ß|ss)(?:en?)?|mfg|lg|vg|atenciosamente|cumprimentos|abraços?|att|obrigad[oa]"
    "|saludos(?: cordiales)?|un saludo|atentamente|gracias|cordialement|salutations|bien à vous"
    "|merci|saluti|cordialmente|grazie|groet(?:en)?|pozdrawiam|hälsningar|hilsen|mvh|saygılar(?:ımla)?"
    "|с уважением|з повагою"
)
_CLOSING = rf"(?:{_CLOSINGS})(?:[,.!]? ?\n\s{{0,3}}|, ?)(?=[^\n\d,:?!]{{2,40}}(?:\n|$))"
_INITIALS = r"(?:\w\. ?){0,2}"
_CUES = {
    "introduction": f"(?:{_INTRODUCTIONS})[ :]{{1,3}}",
    "title": f"(?:{_TITLES}) {_INITIALS}",
    "field": f"{_FIELDS}'?: {{0,2}}'?",
    "closing": f"{_CLOSING}{_INITIALS}",
    "greeting": f"(?:{_GREETINGS})[,!]? ",
    "self": f"(?:{_SELF}) ",
}
# Every word of every text is tried, and `re` on small letters is ten times as quick at that.
_EACH_CUE = {kind: re.compile(cue) for kind, cue in _CUES.items()}
_ANY_CUE = re.compile(rf"\b(?=\w)(?:{'|'.join(_CUES.values())})")
# Said to someone, so the name is the listener's.
ADDRESSING = regex.compile(rf"(?i)(?<=\b(?:{_GREETINGS}|{_TITLES})[,!]? )")
# Between a given name and a surname.
PARTICLES = frozenset(
    ("da", "de", "do", "dos", "das", "del", "di", "du", "la", "van", "von", "der", "den", "bin")
)


def cues(text: str) -> Iterator[tuple[str, int]]:
    """The kind of each piece of wording, and the place after it."""
    text = lowered(text)
    for found in _ANY_CUE.finditer(text):
        for kind, cue in _EACH_CUE.items():
            if match := cue.match(text, found.start()):
                yield kind, match.end()


def is_a_cue(word: str) -> bool:
    return bool(_ANY_CUE.fullmatch(f"{word} "))
