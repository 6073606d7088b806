"""The details that their shape gives away, whatever the words around them."""

from collections.abc import Iterator

import regex

from wellspoken.data.privacy.details import END, START, UNSPACED, Detail

_LETTER = rf"[^\W{UNSPACED}]"
_PROFILES = (
    r"(?:facebook|fb|instagram|twitter|x|github|vk|pinterest|venmo|soundcloud|weibo)\.com/"
    r"(?:profile\.php\?id=|u/)?|(?:t|wa|m|paypal)\.me/|twitch\.tv/|linkedin\.com/in/"
    r"|(?:tiktok|youtube|medium|threads)\.(?:com|net)/@|reddit\.com/u(?:ser)?/|snapchat\.com/add/"
    r"|steamcommunity\.com/(?:id|profiles)/|\.[a-z]{2,6}/(?:users?|profiles?|members?|u)/"
)
# The first that matches wins. Every repeat is bounded, which keeps the search linear.
_SHAPES = {
    "email": (
        rf"{_LETTER}(?:{_LETTER}|[.%+'-]){{0,63}}+ ?@(?:(?:{_LETTER}|-){{1,63}}+\.){{1,4}}"
        rf"{_LETTER}{{2,24}}+",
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
_KINDS = "|".join(f"(?P<{kind}>{'|'.join(shapes)})" for kind, shapes in _SHAPES.items())
_DETAIL = regex.compile(f"(?i){START}(?:{_KINDS})")
_MAY_HOLD_ONE = regex.compile(r"[\d@_]|[(\[]at[)\]]|sk-|eyJ|AIza")
_PROFILE = regex.compile(
    rf"(?i)(?:{START}|(?=\.))(?:{_PROFILES})(?!(?:help|support|settings|login|about)\b)"
    rf"(?P<whose>(?:[.%-]?{_LETTER}){{2,100}})"
)
_PASSWORD_IN_LINK = regex.compile(r"://[^\s/:@]{1,64}+:(?P<password>[^\s/@]{1,200}+)@")


def shaped_details(text: str) -> Iterator[Detail]:
    if "/" in text:
        yield from (Detail.of(each, "link", "whose") for each in _PROFILE.finditer(text))
        yield from (Detail.of(each, "key", "password") for each in _PASSWORD_IN_LINK.finditer(text))
    if _MAY_HOLD_ONE.search(text):
        yield from (Detail.of(match, str(match.lastgroup)) for match in _DETAIL.finditer(text))
