"""Details that have no shape of their own, but that words such as "my password is" introduce."""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex

from wellspoken.data.privacy.details import END, START, UNSPACED, Detail, lowered
from wellspoken.data.privacy.languages import is_a_word, zipf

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
    r""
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


def kind_labelled(words: str) -> str | None:
    """The kind of detail that these words are a label for, in any of the languages."""
    label = _label_of(words)
    is_vague = label == "any_code" or words in ("id", "social", "cell", "order")
    return _KIND_OF.get(label, label) if label and not is_vague else None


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
    """ "The password is hunter2" gives one, and "the password is wrong" does not."""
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
