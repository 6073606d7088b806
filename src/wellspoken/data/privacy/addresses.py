"""Street addresses and postcodes, as each country lays them out."""

from collections.abc import Iterator

import regex

from wellspoken.data.privacy.details import END, START, Detail

_STREET = "street|avenue|ave|road|boulevard|blvd|parkway|highway"
_OR_WORD = "st|rd|lane|ln|drive|dr|court|ct|way|place|pl|terrace|square|circle|close|crescent"
_FLAT = "apt|apartment|flat|suite|unit|apto|piso|кв"
_BEFORE_NAME = (
    "rua|avenida|avda|av|travessa|alameda|praça|estrada|calle|carrera|paseo|plaza|carrer|via|viale"
    "|piazza|corso|ul|ulica|aleja|jalan|jl|улица|улице|ул|проспект|пр-т|переулок|пер|вулиця|вул"
)
_FRENCH = "rue|avenue|av|boulevard|bd|allée|impasse|chemin|quai|place"
_ENDING = (
    "straße|strasse|str|weg|gasse|platz|allee|damm|straat|laan|gracht|plein|gatan|vägen|gade|vej"
    "|veien|katu"
)
_AFTER_NAME = "straße|strasse|str|allee|utca|sokak|sokağı|caddesi"
_PARTICLE = "de|da|do|das|dos|del|della|dei|di|la|las|los|le|du|des"
# The words that say which kind of thing it is, and not whose. A stand-in keeps them.
FRAME = regex.compile(
    f"(?i){_STREET}|{_OR_WORD}|{_FLAT}|{_BEFORE_NAME}|{_FRENCH}|{_ENDING}|{_AFTER_NAME}|{_PARTICLE}"
    "|nd|th|no|nº|n|bis|д|дом|d|l"
)
ENDING = regex.compile(f"(?i)(?:{_ENDING})$")
FRAME_CHARACTERS = (
    "시도구군읍면동리로길번지호층省市区區县镇路街道巷弄号號栋楼樓单元室都府県町村丁目番地"
)

_NAMING = r"(?!(?:minute|hour|day|week|month|year|mile|km|block|of|the|on|in|to|a|and|or)s?\b)"
_TITLED = r"(?-i:\p{Lu}\p{Ll}{0,3}\.(?= \p{Lu})|\p{Lu}(?:[\p{Ll}']|-\p{L}){1,25}+|\p{Lu}{2,25}+)"
_NAME = rf"(?:(?:{_PARTICLE}) ){{0,2}}(?:[dl]')?{_TITLED}(?: (?:(?:{_PARTICLE}) )?{_TITLED}){{0,3}}"
_HOUSE = r"\d{1,5}(?:[a-z]|/\d{1,4})?"
_IN_FLAT = rf"(?:,? (?:(?:{_FLAT})\.? ?|#)#?\d{{1,4}}[a-z]?)?"
_TOWN = rf"(?:, ?(?:\d{{4,5}}(?:-\d{{3}}| ?(?-i:[A-Z]{{2}}))?|\d\d-\d{{3}}) {_TITLED})?"
_STATES = (
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ALN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]"
    "|UT|V[AT]|W[AIVY]"
)
_SPACED = (
    rf"{_HOUSE},? (?:{_NAMING}[\w.']{{1,20}}+ ){{1,3}}(?:{_STREET}){_IN_FLAT}",
    rf"{_HOUSE},? (?:(?-i:[A-Z]\w{{0,20}}+\.?|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}"
    rf"(?<!(?:ssd|hdd|usb|hard|flash|disk|gb|tb) )(?:{_OR_WORD}){_IN_FLAT}",
    rf"\d{{3,5}} (?:{_NAMING}\w{{3,20}}+ ){{1,2}}(?:st|rd|lane|ln|dr){_IN_FLAT}",
    rf"(?:[\p{{L}}-]{{3,30}}(?:{_ENDING})|(?!(?:die|der|eine) ){_TITLED} (?:{_AFTER_NAME}))"
    rf"(?<!(?:park|arbeits|sitz|stell|speicher)platz|(?:vor|hin|rück|um|durch)weg)"
    rf"\.? (?:no:? ?)?{_HOUSE}{_TOWN}",
    # In small letters, "via" is more often "by way of".
    rf"(?!(?-i:via) {_TITLED} \d)(?:{_BEFORE_NAME})\.? {_NAME},? (?:(?:n[oº°]?|д|дом)\.? ?|#)?"
    rf"{_HOUSE}{_IN_FLAT}{_TOWN}",
    rf"(?:rua|avenida|calle) (?:\p{{L}}{{2,20}}+ ){{0,2}}\p{{L}}{{4,20}}+, ?{_HOUSE}{_IN_FLAT}",
    rf"{_HOUSE}(?: bis)?,? (?:{_FRENCH})\.? {_NAME}{_TOWN}",
    rf"(?<=(?:\b(?-i:{_STATES})|, (?:{_STATES})),? )\d{{5}}(?:-\d{{4}})?",
    r"(?-i:[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}(?<!\d[GMTK]B)|[A-Z]\d[A-Z] \d[A-Z]\d)",
    r"\d{5}-\d{3}(?![\d-])",
)
_HAN = r"[^\P{Han}的在是到住址寄送往和了我你]"  # Not the words that lead up to an address.
_COUNT = r"[\d一二三四五六七八九十]{1,5}"
_UNSPACED = (
    r"(?<!\p{Hangul})(?:\p{Hangul}{1,6}[시도구군읍면] ){1,4}\p{Hangul}[\p{Hangul}\d]{0,9}[로길동리]"
    r" ?\d{1,4}(?:번?길 ?\d{1,4})?(?:-\d{1,4})?(?:번지)?(?:,? \d{1,4}[동층호]){0,3}",
    r"(?<!\p{Hangul})\p{Hangul}{2,6}로 ?\d{1,4}번?길 ?\d{1,4}(?:-\d{1,4})?",
    r"(?<![\p{Hangul}\d])\d{1,4}동 ?\d{1,4}호",
    rf"(?:{_HAN}{{2,4}}[省市区區县镇]){{0,4}}{_HAN}{{1,6}}[路街道巷弄](?:{_COUNT}[段巷弄]){{0,3}}"
    rf" ?\d{{1,5}} ?[号號](?![线線])(?:院? ?{_COUNT}(?:号楼|[栋楼樓室]|单元)){{0,3}}",
    r"(?:\p{Han}{1,4}[都道府県市区町村]){1,4}\p{Han}{1,6}"
    rf"(?:{_COUNT}丁目\d{{1,3}}(?:番地?|-)?\d{{0,3}}号?|\d{{1,3}}(?:-\d{{1,4}}){{1,3}})",
)
_IN_SPACED = regex.compile(f"(?i){START}(?:{'|'.join(_SPACED)}){END}")
_IN_UNSPACED = regex.compile("|".join(_UNSPACED))


def addresses(text: str) -> Iterator[Detail]:
    for pattern in (_IN_SPACED,) if text.isascii() else (_IN_SPACED, _IN_UNSPACED):
        yield from (Detail.of(match, "address") for match in pattern.finditer(text))
