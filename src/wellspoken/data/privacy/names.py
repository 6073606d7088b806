"""People's names in scripts with spaces, by the wording before them and by lists of names."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile
from typing import TypeAlias

import regex

from wellspoken.data.languages import COMMON, RARE, VERY_COMMON, contrast, zipf
from wellspoken.data.privacy.details import UNSPACED, Detail, lowered
from wellspoken.data.privacy.name_lists import given_names, is_listed, is_ordinary, surnames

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

Word: TypeAlias = regex.Match[str]

CAPITALISED = regex.compile(
    rf"(?<![\w@/#-]|\w[.'])(?=\p{{Lu}}[\p{{Ll}}'])(?:{WORD.pattern})(?![\w@])"
)
_CAPITALISED_RUN = regex.compile(r"\b\p{Lu}\p{Ll}++(?: \p{Lu}\p{Ll}++){1,4}\b")
_OPENS_SENTENCE = regex.compile(r"(?<=(?:^|[\n.!?:¿¡…])[\s\"'“«(*•-]{0,4})")
_ANSWER = regex.compile(r"(?im)(?:^|, )(?:(?:sure|yes|ok|okay)[,.!]? )?(?:it'?s |it is )?(?=\w)")
_ENDS_ANSWER = regex.compile(r"(?m) ?(?:$|[.,!;]|and\b)")
_ENDS_LINE = regex.compile(r"(?m)[. ]{0,2}$")
_SMALL_WORD = regex.compile(r" \p{Ll}")
_GAP = regex.compile(r" (?:\p{Lu}\.? )?")  # Perhaps with an initial.
_NUMBER = regex.compile(r"(?:_?\d++)?")
_GOES_ON = regex.compile(r"[\d_@]|\.\w{1,30}@")  # Into a user name or an e-mail address.
_MOST_WORDS, _LONGEST_HANDLE = 5, 40


def _cues(text: str) -> Iterator[tuple[str, int]]:
    """The kind of each piece of wording, and the place after it."""
    text = lowered(text)
    for found in _ANY_CUE.finditer(text):
        for kind, cue in _EACH_CUE.items():
            if match := cue.match(text, found.start()):
                yield kind, match.end()


def worded_names(text: str, language: str) -> Iterator[Detail]:
    for cue, place in _cues(text):
        words = _words_from(text, place)
        if words and cue == "closing" and _is_a_signature(words, language):
            yield Detail(words[0].start(), words[-1].end(), "name")
        elif words and _fits_cue(words, cue, language):
            yield _name_in(words, language, is_sure=cue == "introduction")


def listed_names(text: str, language: str) -> Iterator[Detail]:
    """A common given name, and what can be a surname after it."""
    for word in CAPITALISED.finditer(text):
        key = word[0].casefold()
        if zipf(key, language) >= VERY_COMMON or not text.startswith(" ", word.end()):
            continue
        is_own = key in given_names(language) or key in given_names("en")
        if not is_own and (is_ordinary(key, language) or key not in given_names()):
            continue
        # A foreign name that is well known here may be a brand's, which the tagger can tell.
        if not is_own and language == "en" and RARE + 0.5 < zipf(key, "en") < COMMON:
            continue
        words = _words_from(text, word.start())
        name, rest = _name_in(words, language), [each[0].casefold() for each in words[1:]]
        if name.end == word.end():
            continue
        last = next((each for each in rest if each not in PARTICLES), "")
        # Mark Miller is one, and Mark Unread is not.
        is_plain = is_own and not is_ordinary(key, language)
        if is_plain or (is_listed(last) and not is_ordinary(last, language)):
            yield name


def lone_given_names(text: str, language: str) -> Iterator[Detail]:
    """For want of a tagger. Beside another capital, it is likelier a place or a product."""
    words = list(CAPITALISED.finditer(text))
    beside = {each.end() + 1 for each in words if not opens_sentence(each) or len(each[0]) < 6}
    for word in words:
        key = word[0].casefold()
        is_given = len(key) > 2 and key in given_names(language) and not is_ordinary(key, language)
        # Many given names are words too, which have a capital here: "Linda casa", "Justo ahora".
        if language != "en" and opens_sentence(word) and _SMALL_WORD.match(text, word.end()):
            continue
        if is_given and (word.start() not in beside or ADDRESSING.match(text, word.start())):
            yield Detail.of(word, "name")


def answering_names(text: str, language: str) -> Iterator[Detail]:
    """The lines that hold a name and no more, after a question for one."""
    for opening in _ANSWER.finditer(text):
        words = _words_from(text, opening.end())
        if not words:
            continue
        key, name = words[0][0].casefold(), _name_in(words, language, is_sure=True)
        is_whole = name.end > words[0].end()
        if zipf(key, language) >= VERY_COMMON:
            is_name = is_whole and key in given_names(language)
        elif is_ordinary(key, language):
            is_name = key in given_names(language) and (is_whole or _is_titled(words[0][0]))
        else:
            is_unknown = _is_titled(words[0][0]) and (is_whole or not zipf(key, language))
            is_name = key in given_names() or is_unknown
        if is_name and _ENDS_ANSWER.match(text, name.end):
            yield name


def phrases_with_names(text: str, language: str) -> Iterator[Detail]:
    """Words with capitals, one of which is a common name, as in "Aston Martin Package"."""
    for run in _CAPITALISED_RUN.finditer(text):
        words = list(WORD.finditer(text, *run.span()))
        words = list(dropwhile(lambda word: is_ordinary(word[0].casefold(), language), words))
        listed = [word[0].casefold() for word in words if is_listed(word[0].casefold(), language)]
        if len(words) > 1 and not all(is_ordinary(key, language) for key in listed):
            yield Detail(words[0].start(), words[-1].end(), "name")


def is_a_name(text: str, language: str) -> bool:
    """Whether a value that may be a thing's name is a person's."""
    words = [each.casefold() for each in WORD.findall(text) if each not in PARTICLES]
    if not 0 < len(words) < _MOST_WORDS or regex.search(r"[\d_@/:]", text):
        return False
    is_given = words[0] in given_names() and not is_ordinary(words[0], language)
    if words[0] in given_names(language) and len(words) > 1 and words[-1] in surnames(language):
        return True
    if is_given and all(is_listed(each) or not is_ordinary(each, language) for each in words):
        return True
    is_unknown = not any(zipf(each, language) and not is_listed(each) for each in words)
    is_unknown = is_unknown and len(words) > 1
    return is_unknown and text[0].isupper() and not any(is_ordinary(w, language) for w in words)


def parts_of(name: str) -> list[str]:
    words = (word.casefold() for word in WORD.findall(name))
    return [word for word in words if len(word) > 1 and word not in PARTICLES]


def mentions(text: str, parts: Collection[str], language: str) -> Iterator[Detail]:
    """Where the parts of a chat's names stand, and the user names that are made of them."""
    words = list(WORD.finditer(text))
    keys = [word[0].casefold() for word in words]
    named = [word for word, key in zip(words, keys, strict=True) if key in parts]
    starts, ends = {word.start() for word in named}, {word.end() for word in named}
    for word, key in zip(words, keys, strict=True):
        number = _NUMBER.match(text, word.end())
        end = number.end() if number else word.end()
        if key in parts and end == word.end():
            is_beside_another = word.start() - 1 in ends or word.end() + 1 in starts
            if is_beside_another or not _may_be_a_word(word[0], language) or _stands_out(word):
                yield Detail.of(word, "name")
        elif _is_a_handle(key, end > word.end(), parts, language):
            yield Detail(word.start(), end, "account")


def opens_sentence(word: Word) -> bool:
    return bool(_OPENS_SENTENCE.match(word.string, word.start()))


def _may_be_a_word(word: str, language: str) -> bool:
    """Many surnames are, in small letters: a park, a hall."""
    key = word.casefold()
    if word.islower() and key not in given_names(language) and zipf(key, language) >= COMMON:
        return is_ordinary(key, language) or contrast(key, language) > 0.3
    return is_ordinary(key, language)


def _stands_out(word: Word) -> bool:
    """Will and Mark count only with a capital inside a sentence, or when spoken to."""
    ends_clause = word.string[word.end() : word.end() + 1] in ",!.\n"
    if word[0].istitle():
        return ends_clause or not opens_sentence(word)
    return ends_clause and bool(ADDRESSING.match(word.string, word.start()))


def _is_a_handle(word: str, has_number: bool, parts: Collection[str], language: str) -> bool:
    """As `jsmith42` and `janesmith` are for Jane Smith."""
    if word in parts:
        return True
    if not 2 < len(word) < _LONGEST_HANDLE or (not has_number and zipf(word, language)):
        return False
    sizes = range(2 if has_number else 3, len(word))
    held = sum(size for size in sizes for end in (word[:size], word[-size:]) if end in parts)
    return held >= len(word) or (has_number and held >= min(3, max(len(word) - 2, 2)))


def _words_from(text: str, place: int) -> list[Word]:
    words: list[Word] = []
    while len(words) < _MOST_WORDS and (word := WORD.match(text, place)):
        if _GOES_ON.match(text, word.end()):
            break
        words.append(word)
        if not (gap := _GAP.match(text, word.end())):
            break
        place = gap.end()
    return words


def _is_a_signature(words: Sequence[Word], language: str) -> bool:
    """Each word to the end of the line is a listed name, or no word at all."""
    words = [word for word in words if word[0] not in PARTICLES]
    keys = [word[0].casefold() for word in words]
    if not (words and _ENDS_LINE.match(words[0].string, words[-1].end())):
        return False
    has_capitals = all(word[0][0].isupper() for word in words)
    if not has_capitals or any(zipf(key, language) >= VERY_COMMON for key in keys):
        return False
    is_rare = [not is_ordinary(key, language) and zipf(key, language) < RARE + 0.5 for key in keys]
    has_a_name = keys[0] in given_names(language) or not all(is_ordinary(k, language) for k in keys)
    return has_a_name and all(rare or is_listed(k) for k, rare in zip(keys, is_rare, strict=True))


def _fits_cue(words: Sequence[Word], cue: str, language: str) -> bool:
    first = words[0][0]
    key, is_titled = first.casefold(), _is_titled(first)
    if len(key) < 2 or _ANY_CUE.fullmatch(f"{key} "):
        return False
    is_plain = not is_ordinary(key, language)
    if cue in ("introduction", "field", "title") and is_titled:
        is_function_word = zipf(key, language) >= VERY_COMMON and key not in given_names(language)
        needs_listing = cue == "field" or (cue == "title" and language != "en")
        is_known = key in given_names(language) or key in surnames(language)
        return is_plain or (not is_function_word and (is_known or not needs_listing))
    if cue in ("introduction", "field"):
        is_given = key in given_names(language) and zipf(key, language) < VERY_COMMON
        return is_given or (is_plain and (key in given_names() or not zipf(key, language)))
    if is_titled and is_plain:
        return key in given_names() and (cue != "self" or language == "en" or len(key) > 2)
    ends_clause = bool(_ENDS_ANSWER.match(words[0].string, words[0].end()))
    if is_titled:  # Hi Will, but not "Thanks, Will do".
        return key in given_names(language) and ends_clause and cue != "self"
    return is_plain and key in given_names(language) and cue != "title" and len(key) > 2


def _name_in(words: Sequence[Word], language: str, is_sure: bool = False) -> Detail:
    """From the first word to the last that can be part of the same name."""
    end, is_titled = words[0].end(), _is_titled(words[0][0])
    for count, word in enumerate(words[1:]):
        key = word[0].casefold()
        if word[0] in PARTICLES:
            continue
        is_plain, is_common = not is_ordinary(key, language), zipf(key, language) >= VERY_COMMON
        is_surname = not is_common and (key in surnames(language) or key in surnames("en"))
        if _is_titled(word[0]):
            fits = is_plain or is_surname or (is_sure and not is_common and is_listed(key))
            # German gives every noun a capital. Elsewhere, one after a name is a strong sign.
            is_likely = is_sure or zipf(key, language) < COMMON
            fits = fits or (is_likely and not count and not is_common and language != "de")
        else:
            is_likely = is_listed(key) or not zipf(key, language)
            fits = is_sure and ((is_plain and is_likely) or (is_surname and not count))
            fits = fits and (not is_titled or is_listed(key))
        if not fits or len(key) < 2:
            break
        end = word.end()
    return Detail(words[0].start(), end, "name")


def _is_titled(word: str) -> bool:
    return word[0].isupper() and not word.isupper()
