"""What a key in JSON says about its value."""

from functools import lru_cache

import regex

from wellspoken.data.privacy.details import Detail
from wellspoken.data.privacy.labels import kind_labelled
from wellspoken.data.privacy.texts import Text
from wellspoken.data.reading import field_name

_PEOPLE = (
    "customer|client|user|member|patient|guest|passenger|travell?er|contact|person|recipient|sender"
    "|owner|holder|cardholder|buyer|employee|student|author|requester|driver|payer|payee"
    "|beneficiary|caller|profile|billing|shipping|account"
)
# Each is matched against the end of a key, so `new_password` is one and `password_reset` is not.
_ENDINGS = {
    "key": r"pass(?:word|wd|code|phrase)?|pwd|secret|(?<!page_|next_)token(?!s)|cv[vc]2?|pin|otp"
    r"|(?:api|access|secret|private|licen[cs]e)_?key|authorization|cookie|security_answer"
    r"|(?:pin|otp|security|verification|auth|access|recovery|reset)_?code",
    "email": "e_?mail(?:_?address)?",
    "machine": "(?:ip|mac)(?:_?addr(?:ess)?)?|imei",
    "phone": "(?:(?:tele|cell)?phone|mobile|cell|tel|fax|msisdn|whatsapp)(?:_?(?:number|no))?",
    "card": "card(?:_?(?:number|no|num))?|pan|last_?(?:4|four)",
    "id": "(?:ssn|cpf|nino|tax|national|passport|social_security|licen[cs]e)_?(?:id|number|no)"
    "|ssn|cpf|passport",
    "birthday": "dob|birth_?(?:day|date)|date_?of_?birth|born",
    "coordinates": "lat|latitude|lon|lng|longitude|coordinates|coords",
    "address": r"addr(?:ess)?(?:_?line)?_?\d?|street_?\d?|zip(?:_?code)?|post(?:al)?_?code"
    "|house_?number",
    "account": rf"(?:{_PEOPLE}|acct|order|policy|loyalty|membership|routing|tracking)"
    "_?(?:id|number|no|num)|(?:user|screen|nick)_?name|login|handle|gamertag|iban|account",
    "name": rf"(?:first|last|full|given|family|middle|maiden|sur|fore|real|legal|{_PEOPLE})_?name"
    "|name_on_card|cardholder",
    "name?": f"name|display_?name|{_PEOPLE}",
}
_KEYS = {kind: regex.compile(rf"(?:^|[_.])(?:{each})(?:e?s)?$") for kind, each in _ENDINGS.items()}
_PERSON = regex.compile(rf"(?:^|_)(?:{_PEOPLE})s?(?:_info|_details)?$")
# These take their meaning from the key above them.
_PART = regex.compile(r"value|number|id|home|work|primary|first|last|full|old|new|line_?\d|city")
_NO_VALUE = regex.compile(r"(?i)\W*+(?:none|null|n/a|unknown|true|false|yes|no|required|missing)?")
_LONGEST = 300


@lru_cache(maxsize=4096)
def kind_keyed(keys: tuple[str, ...]) -> str | None:
    """The kind of detail under these keys. `name?` may be a product's name or a person's."""
    if not keys:
        return None
    key, above = field_name(keys[-1]), field_name(keys[-2]) if len(keys) > 1 else ""
    if key in ("name", "id") and _PERSON.search(above):
        return "name" if key == "name" else "account"
    if _PART.fullmatch(key):
        kind = kind_keyed(keys[:-1])
        return "name" if above == "name" else kind
    kinds = (kind for kind, ending in _KEYS.items() if ending.search(key))
    return next(kinds, None) or kind_labelled(key.replace("_", " "))


def keyed_details(text: Text) -> list[Detail]:
    """The whole value, if its key gives it away. Names are left to `names`."""
    kind, words = kind_keyed(text.keys), text.words
    if kind in (None, "name", "name?") or len(words) > _LONGEST or _NO_VALUE.fullmatch(words):
        return []
    has_digit, is_one_word = any(map(str.isdigit, words)), len(words.split()) == 1
    if "@" in words and kind in ("email", "account", "address"):
        fits, kind = is_one_word, "email"
    elif kind == "account":
        # Under a bare `account`, a word is more often a sort of account than a user name.
        fits = is_one_word and (has_digit or field_name(text.keys[-1]) != "account")
    elif kind == "address":
        fits = has_digit or words[0].isupper() or not words.isascii()
    else:
        fits = kind == "key" or (has_digit and kind != "email")
    return [Detail(0, len(words), str(kind))] if fits else []
