"""Details with no shape of their own, which a label gives away: "my password is", or a JSON key."""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex

from wellspoken.data.languages import is_a_word, zipf
from wellspoken.data.privacy.details import END, START, UNSPACED, Detail, lowered
from wellspoken.data.privacy.texts import Text
from wellspoken.data.reading import field_name

_LABELS = {
    "password": r"pass(?:word|code|phrase|wort)|pwd?|secret|token|api[ _]?key|kennwort|senha"
    "|palavra[- ]passe|contrase[ñn]a|clave|mot de passe|mdp|wachtwoord|has[łl]o|heslo|lösenord"
    r"|adgangskode|passord|salasana|jelsz(?:ó|avam)|parola|şifre\w{0,3}|kata sandi|mật khẩu"
    "|пароль|비밀 ?번호|비번|암호|密[码碼]|パスワード|كلمة (?:المرور|السر)|पासवर्ड|סיסמה",
    "code": r"(?:verification|security|confirmation|one[- ]time|login|access|auth\w{0,10}|sms|2fa"
    r"|recovery|backup|reset|door|gate|\w{1,4}[- ]digit) code|pin|otp|cv[vc]|geheimzahl"
    r"|(?:bestätigungs|sicherheits|verifizierungs|verificatie)code"
    r"|(?:c[óo]digo|code|codice) d[ei] (?:v[ée]rifi|s[ée][gc]ur|sicur|conf[ie]r|ac+[eè]s)\w{0,9}"
    "|kod weryfikacyjny|doğrulama kodu|код (?:подтверждения|из смс)|проверочный код|пин-код"
    "|인증 ?(?:번호|코드)|보안 ?코드|验证码|驗證碼|(?:認証|確認)コード|暗証番号",
    "coordinates": "lat(?:itude)?|lon(?:gitude)?|lng",
    "birthday": r"date of birth|b-?day|birth ?(?:day|date)"
    r"|d\.?o\.?b\.?|born|geburts(?:datum|tag)|geboren"
    "|nascimento|nasci|anivers[áa]rio|nacimiento|nací|cumpleaños|naissance|anniversaire|née? le"
    r"|nascita|nat[oa] il|compleanno|geboortedatum|verjaardag|urodzenia|urodzi[łl][ae]m się"
    r"|doğum (?:tarihi|günü)m?|födelsedatum|tanggal lahir|рождения|родил(?:ся|ась)|народження"
    "|생년월일|생일|出生日期|出生于|生日|生年月日|誕生日|تاريخ (?:الميلاد|ميلادي)|जन्म ?तिथि",
    "handle": r"user ?(?:name|id)|gamer ?tag|screen ?name|nick(?:name)?|handle|login|ign"
    "|(?:psn|steam|xbox|discord|skype|telegram|insta(?:gram)?|snap(?:chat)?|twitter|tiktok|wechat)"
    "(?: (?:id|name|tag))?|(?:be)?nutzername|usu[áa]rio|utilizador|pseudo|identifiant"
    "|nom d'utilisateur|nome utente|gebruikersnaam|kullanıcı adım?|логин|ник(?:нейм)?"
    "|имя пользователя|아이디|닉네임|用户名|微信号?|昵称|ユーザー名",
    "id": "ssn|social(?: security)?|passport|licen[cs]e|(?:tax|national) id|cpf|rg|dni|nie|nif|bsn"
    r"|pesel|aadhaa?r|pasaporte|passaport[eo]|passeport|(?:reise)?passnummer|ausweis\w{0,6}"
    "|паспорт|снилс|инн|주민(?:등록)?번호|여권 ?번호|身份证号?码?|护照号?码?|マイナンバー",
    "phone": r"(?:tele|cell ?)?phone|mobile|cell|tel\.?|fax|whatsapp|(?:call|text|reach) me"
    r"|my number|t[eé]l[eé](?:f|ph)on\w{0,7}|handy(?:nummer)?|celular|telemóvel|m[óo]vil|portable"
    "|cellulare|телефона?"
    "|(?:전화|휴대폰|핸드폰) ?(?:번호)?|연락처|[电電][话話](?:号码|番号)?|手机号?码?",
    "card_end": r"card end(?:ing|s)(?: in| with)?|ending (?:in|with)|last (?:4|four)(?: digits)?",
    "card": "card|karte(?:nnummer)?|cartão|tarjeta|carte|карт[аы]|카드 ?번호|卡号|カード番号",
    "postcode": r"zip(?: ?code)?|post(?:al)? ?code|plz|postleitzahl|cep|c[óo]digo postal"
    "|code postal|индекс|우편 ?번호|邮编|郵便番号|〒",
    "any_code": "(?<!error )(?<!status )code|c[óo]digo|codice|kod|код",
    "account": r"account|acct|customer|member|order|policy|routing|id|sort code|p\.?o\.? box"
    "|(?:kunden|konto|bestell|klant)(?:nummer|nr)|conta|cuenta|compte|conto|pedido|commande|ordine"
    "|сч[её]т|заказа?|(?:계좌|주문|고객) ?번호|[账帐]号|订单号|(?:口座|注文|会員)番号",
    "name": r"(?:your|full|first|last) name|(?:ihr|dein)e?n? namen?|seu nome|[st]u nombre"
    "|(?:votre|ton) nom|[st]uo nome|(?:uw|je) naam|ваше имя|вас зовут|성함|姓名|お名前",
}
_KIND_OF = {
    "password": "key",
    "code": "key",
    "any_code": "key",
    "handle": "account",
    "postcode": "address",
    "card_end": "card",
}
# Every word of every text is tried, and `re` on small letters is ten times as quick at that.
_LABEL = re.compile(
    rf"(?:\b(?=\w)|(?=[{UNSPACED}〒])|(?<=[{UNSPACED}]))(?:{'|'.join(_LABELS.values())})"
    rf"(?:{END}|(?<=[{UNSPACED}〒]))"
)

_IS = (
    "is|was|are|to|ist|lautet|war|é|e|era|es|est|c'est|è|är|er|on|je|jest|adalah|là|это|—|-|هي|هو|है"
)
_SIGN = r"[:=]|[은는이가是为為は]"
_NUMBER_WORD = r"(?i:number|no\.?|nr\.?|id|code|#|n[úu]mero|nummer|номер)"
# As in "the password for my old account is". Only a word for "is" may end such a phrase.
_OF_WHAT = (
    r"(?i:for|of|on|to|i|you|für|d[aeiou]|del|para|pour|voor|от|для)(?: [\w'@.-]{1,40}+){1,4}?"
)
_LINK = regex.compile(
    rf"(?: ?{_NUMBER_WORD})?['\"*]{{0,2}}(?P<says>(?: {_OF_WHAT})?(?: ?(?:{_SIGN})|'s| (?i:{_IS})"
    rf"(?![\w-]))(?: ?:| (?i:now|still|just))?)?"
    r"(?P<on> (?i:at|on(?: the)?|in|the|am|der|em|no dia|dia|el|le|il|op|al)\b)?"
    r"\*{0,2}\s{0,3}#?(?P<quote>[\"'“„«「`])?"
)
_MONTH = r"\p{L}{3,12}+\.?"
_DAY, _YEAR = r"\d{1,2}(?:st|nd|rd|th|er|\.|º)?", r"(?:19|20)\d\d"
_DATE = (
    r"\d{1,4} \d\d \d{2,4}|\d{1,4}[./-] ?\d{1,2}(?:[./-] ?\d{1,4})?"
    r"|(?:\d{2,4} ?[년年] ?)?\d{1,2} ?[월月] ?\d{1,2} ?[일日号]?"
    rf"|{_DAY}[ -](?:of |de )?{_MONTH},?[ -](?:de |del )?{_YEAR}|{_MONTH} {_DAY},? {_YEAR}"
    rf"|{_DAY} (?:of |de )?(?P<month>{_MONTH})|(?P<month>{_MONTH}) {_DAY}|\d{{6,8}}|{_YEAR}"
)
_MONTH_NAME = regex.compile(
    r"(?i)(?:jan|ene|gen|f[eé][bv]|m[aä][ar]?r|a[pbv]r|m[ae][iy]|mag|j[u][nl]|jui|giu|lug|a[uo]?[gû]"
    r"|se[pt]|o[ckut]t|nov|d[eéi][cz]|янв|фев|мар|апр|ма[яй]|ию[нл]|авг|сен|окт|ноя|дек)"
)
_TOKEN = rf"[^\s\"'“”«»「」`。、{UNSPACED}]{{2,200}}[^\s\"'“”«»「」`。、.,;:?)\]}}{UNSPACED}]"
_NUMBER = r"(?=[a-z-]{0,20}\d)[a-z\d](?:[a-z\d-]|\.(?=\d{3})){1,30}[a-z\d](?: \d{2,6}\b){0,4}"
_VALUES = {
    label: regex.compile(rf"(?i)(?:{value}){END}")
    for label, value in {
        "password": _TOKEN,
        "code": r"\d{3}[ -]\d{3}|\d(?: \d){3,7}|(?=[a-z-]{0,9}\d)[a-z\d][a-z\d-]{1,12}[a-z\d]",
        "any_code": r"\d{5,8}",
        "coordinates": r"-?\d{1,3}\.\d{3,15}",
        "birthday": _DATE,
        "handle": rf"@?[^\W{UNSPACED}](?:[.#-]?[^\W{UNSPACED}]){{2,40}}",
        "id": rf"(?=(?:[ .a-z-]{{0,3}}\d){{5}})(?:\d\d |[a-z]{{1,2}} )?{_NUMBER}",
        "phone": r"\+?\(?\d(?:[ .()-]{0,2}\d){6,14}",
        "card": r"\d{4}(?:[ .-]?\d){8,15}",
        "card_end": r"\d{4}(?![.,]?\d)",
        "postcode": r"\d{3,6}(?:-\d{3,4}| ?(?-i:[A-Z]{2}))?|[a-z]{1,2}\d[a-z\d]? ?\d[a-z][a-z\d]",
        "account": rf"{_NUMBER}|(?-i:[A-Z]{{8,30}})",
    }.items()
}
_BORN_AFTER = regex.compile(
    rf"(?i){START}(?P<date>{_DATE}) ?(?:geboren|생(?![일산성])|出生|生まれ|года рождения)"
)
_DAY_OR_YEAR = regex.compile(rf"20[0-3]\d|{_YEAR}-\d\d-\d\d|\d\d?-\d\d?-{_YEAR}|\d{{1,2}}000")
_QUOTED = regex.compile(r"[^\n\"'“”«»「」`]{3,80}+(?=[\"'“”»」`])")
_ENDS_CLAUSE = regex.compile(r" ?(?:$|[\n.,;!?。)]|[" + UNSPACED + "]| (?:and|und|et|y|e|и) )")
_LINE = regex.compile(r"(?im)^(?:(?:sure|yes|ok|okay)[,.!]? )?(?:it'?s |it is )?(?=\S)")
_ENDS_LINE = regex.compile(r"(?m)[.! ]{0,3}$")
_LOOKS_MADE_UP = regex.compile(r"[\d@#$%&*_+=^~]|\p{Ll}\p{Lu}|\w[!.]\w")
_LONGEST_QUESTION = 300
_EVERYDAY = 4.5  # On the Zipf scale.

# Keys in JSON.
_PEOPLE = (
    "customer|client|user|member|patient|guest|passenger|travell?er|contact|person|recipient|sender"
    "|owner|holder|cardholder|buyer|employee|student|author|requester|driver|payer|payee"
    "|beneficiary|caller|profile|billing|shipping|account"
)
# Each is matched against the end of a key, so `new_password` is one and `password_reset` is not.
_KEY_ENDINGS = {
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
_KEYS = {
    kind: regex.compile(rf"(?:^|[_.])(?:{each})(?:e?s)?$") for kind, each in _KEY_ENDINGS.items()
}
_PERSON_KEY = regex.compile(rf"(?:^|_)(?:{_PEOPLE})s?(?:_info|_details)?$")
# These take their meaning from the key above them.
_PART_KEY = regex.compile(
    r"value|number|id|home|work|primary|first|last|full|old|new|line_?\d|city"
)
_NO_VALUE = regex.compile(r"(?i)\W*+(?:none|null|n/a|unknown|true|false|yes|no|required|missing)?")
_LONGEST_VALUE = 300


def _kind_labelled(words: str) -> str | None:
    """The kind of detail that these words are a label for, in any of the languages."""
    label = _label_of(words)
    is_vague = label == "any_code" or words in ("id", "social", "cell", "order")
    return _KIND_OF.get(label, label) if label and not is_vague else None


@lru_cache(maxsize=4096)
def labels_in(question: str) -> frozenset[str]:
    """What the end of a message may be asking for."""
    return frozenset(map(_label_of, _LABEL.findall(lowered(question[-_LONGEST_QUESTION:]))))


@lru_cache(maxsize=4096)
def _label_of(words: str) -> str:
    return next((label for label, each in _LABELS.items() if re.fullmatch(each, words)), "")


def labelled_details(text: str, language: str) -> Iterator[Detail]:
    if language != "en" and re.search(r"\d", text):
        yield from (Detail.of(each, "birthday", "date") for each in _BORN_AFTER.finditer(text))
    for match in _LABEL.finditer(lowered(text)):
        label, link = _label_of(match[0]), _LINK.match(text, match.end())
        if label not in _VALUES or not link or (link["on"] and label not in ("birthday", "phone")):
            continue
        is_quoted = link["quote"] and link["says"] and label in ("password", "handle")
        if is_quoted and (value := _QUOTED.match(text, link.end())):
            yield Detail.of(value, _KIND_OF[label])
            continue
        value = _VALUES[label].match(text, link.end())
        if value and _is_a_value(value, label, bool(link["says"]), language):
            yield Detail.of(value, _KIND_OF.get(label, label))


def answering_details(text: str, asked: frozenset[str], language: str) -> Iterator[Detail]:
    """The lines that hold nothing but what the message before asked for."""
    labels = [label for label in _VALUES if label in asked]
    for line in _LINE.finditer(text) if labels else ():
        for label in labels:
            value = _VALUES[label].match(text, line.end())
            if not (value and _ENDS_LINE.match(text, value.end())):
                continue
            is_odd = _LOOKS_MADE_UP.search(value[0]) and (label == "code" or len(value[0]) > 3)
            if is_odd and _is_a_value(value, label, True, language):
                yield Detail.of(value, _KIND_OF.get(label, label))
                break


def _is_a_value(value: regex.Match[str], label: str, is_stated: bool, language: str) -> bool:
    """There is one in "the password is hunter2", and none in "the password is wrong"."""
    words, text = value[0], value.string
    if label == "birthday":
        return not value["month"] or bool(_MONTH_NAME.match(value["month"]))
    if label == "account":
        # "Order 100 pots" and "account to 250" give none, and neither does shouting.
        is_word = zipf(words.casefold(), language) or zipf(words.casefold(), "en")
        if words.isalpha():
            return not is_word
        return len(words) > 3 and not (_is_a_measure(words) or _DAY_OR_YEAR.fullmatch(words))
    if label not in ("password", "handle"):
        return not _is_a_measure(words) or label in ("code", "card", "postcode", "phone")
    if "://" in words or _is_a_measure(words):
        return False
    if _LOOKS_MADE_UP.search(words):
        return is_stated or (any(map(str.isdigit, words)) and len(words) > 4)
    if not (is_stated and _ENDS_CLAUSE.match(text, value.end())):
        return False
    if words.istitle() and language != "de" and text[value.start() - 1] != "\n":
        return zipf(words.casefold(), language) < _EVERYDAY
    return not any(is_a_word(each, language) for each in regex.findall(r"\w+", words.casefold()))


def _is_a_measure(words: str) -> bool:
    """As `30-day`, `8-12` and `24h` are."""
    return bool(regex.fullmatch(r"(?i)\d{1,3}(?:-[a-z]{3,}|-\d\d?|[a-z]{1,2}|\+)", words))


@lru_cache(maxsize=4096)
def kind_keyed(keys: tuple[str, ...]) -> str | None:
    """The kind of detail under these keys. `name?` may be a product's name or a person's."""
    if not keys:
        return None
    key, above = field_name(keys[-1]), field_name(keys[-2]) if len(keys) > 1 else ""
    if key in ("name", "id") and _PERSON_KEY.search(above):
        return "name" if key == "name" else "account"
    if _PART_KEY.fullmatch(key):
        kind = kind_keyed(keys[:-1])
        return "name" if above == "name" else kind
    kinds = (kind for kind, ending in _KEYS.items() if ending.search(key))
    return next(kinds, None) or _kind_labelled(key.replace("_", " "))


def keyed_details(text: Text) -> list[Detail]:
    """The whole value, if its key gives it away. Names are left to `names`."""
    kind, words = kind_keyed(text.keys), text.words
    if kind in (None, "name", "name?") or len(words) > _LONGEST_VALUE or _NO_VALUE.fullmatch(words):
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
