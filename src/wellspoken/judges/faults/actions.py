"""Finds claims that something has been done, such as "I have refunded your order"."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from wellspoken.judges.faults.assertions import is_question
from wellspoken.text.words import sentences

# The beginnings of the verbs for one action. A record that has any of them supports them all.
_ACTIONS = [
    ("refund", "credit", "reimburs", "waiv"),
    ("cancel", "remov", "delet"),
    ("chang", "updat", "upgrad", "correct", "adjust", "extend", "reschedul", "switch", "replac"),
    ("add", "appl", "enter", "activat", "record", "noted"),
    ("fix", "resolv", "solv"),
    ("reset", "creat", "generat", "unlock"),
    ("sen", "resen", "email", "mail", "ship"),
    ("book", "reserv", "order", "plac", "schedul", "purchas"),
    ("process", "issu", "submit", "complet", "initiat", "approv", "charg"),
    ("notif", "escalat", "report", "forward", "contact", "inform"),
]
_VERBS = "|".join(verb for action in _ACTIONS for verb in action)
_DONE = rf"(?:(?:{_VERBS})\w{{0,2}}ed|sent|resent|reset|noted)\b"
# To have looked at something changes nothing, and leaves no record to check.
_LOOKED = (
    "check|look|locat|notic|receiv|pull|verif|confirm|review|search|ask|tried|need|want|work|"
    "learn|enjoy|lov|lik|liv|us|miss|answer|help|mention|experienc|happen|start|decid|identif"
)
_ADVERBS = r"(?:(?:just|now|already|also|successfully|all)[ ]){0,2}"
_CLAIM = regex.compile(
    rf"""\b(?:
        (?P<own>i|we)(?:[ ]?['’][ ]?ve|ve|[ ]have)[ ](?:gone[ ]ahead[ ]and[ ])?{_ADVERBS}
            (?P<verb>{_DONE}|(?!{_LOOKED})\w{{3,14}}ed(?=[ ](?:the|your)\b))
      | (?P<own>i|we)[ ](?:went[ ]ahead[ ]and[ ])?{_ADVERBS}(?P<verb>{_DONE})
      | (?P<own>i|we)[ ](?:was|were)[ ]able[ ]to[ ]{_ADVERBS}(?P<verb>(?:{_VERBS})\w{{0,2}}\b)
      | (?:has|have|['’]s)[ ]{_ADVERBS}been[ ]{_ADVERBS}(?P<verb>{_DONE})
      | (?:your|the)[ ](?:\w{{1,20}}[ ]){{1,3}}(?:is|are|was|were|has)[ ]{_ADVERBS}(?P<verb>{_DONE})
      | (?:it|that)(?:['’]s|[ ]is)[ ]{_ADVERBS}(?P<verb>{_DONE})
    )""",
    regex.VERBOSE | regex.IGNORECASE,
)
_CONDITION = regex.compile(r"\b(?:if|once|when|whether|after|until|unless|before)\b", regex.I)
_REPORTED = regex.compile(rf"\b{_DONE}", regex.IGNORECASE)
# A tool's record also has bare verbs: cancel_order(...), {"refund": ...}.
_RECORDED = regex.compile(rf"(?<![a-z])(?:{_VERBS})(?:[a-z]?(?:ed)?|t|ation|ing)(?![a-z])", regex.I)
_REFUND = regex.compile(r"\brefund", regex.IGNORECASE)
_YOU = regex.compile(
    r"\b(?:your?|você|seus?|suas?|lhe|usted|sus?|tus?|vous|votre|vos|su[oa]|tu[oa]|ihr\w{0,2}|ihnen"
    r"|dein\w{0,2}|uw?|jouw|вам|ваш\w{0,2})\b|고객님|귀하|드렸|[您你]|お客様|いたしました",
    regex.IGNORECASE,
)

# For each language, how a verb (@) is said to be done, and the beginnings of the verbs for these:
_TRANSLATED = ("refund", "cancel", "chang", "add", "reset", "sen", "book", "process")
_GAP = r"(?:(?!nicht|kein|niet|geen)[^\s,]+ ){0,7}?"
_LANGUAGES = {
    "pt": (
        r"(?<!não (?:\w+ )?)\b(?:@(?:u?ei|[aá]mos)|(?:foi|foram) @ad[oa]s?"
        r"|acab(?:ei|amos) de @ar|fiz(?:emos)? o (?:seu )?@(?:o|amento))\b",
        "reembols|estorn|credit cancel alter|atualiz adicion reset|desbloque (?:re)?envi "
        "reserv|agend process|efetu",
    ),
    "es": (
        r"(?<!\b(?:no|si) (?:\w+ )?)\b(?:@u?é"
        r"|(?:he|hemos|se han?|han? sido|fue|fueron) @(?:ad|id|t)[oa]s?)\b",
        "reembols|devuel cancel|anul cambi|actualiz añad|agreg restablec|desbloque (?:re)?envi "
        "reserv proces|tramit",
    ),
    "fr": (
        r"(?<!\b(?:si|que) (?:\w+ ){0,2})\b(?:ai|avons|a été|ont été) (?:bien |déjà )?@ée?s?\b",
        "rembours annul|résili modifi|chang ajout réinitialis|débloqu r?envoy|expédi réserv "
        "trait|effectu",
    ),
    "it": (
        r"(?<!\b(?:non|se) (?:\w+ ){0,2})\b(?:ho|abbiamo|è stat[oa]|sono stat[ei]) "
        r"(?:già |appena )?@a?t[oaie]\b",
        "rimbors annull|cancell modific|aggiorn aggiun reimpost|sblocc invi|spedi prenot "
        "elabor|effettu",
    ),
    "de": (
        rf"\b(?:ich habe|wir haben|habe ich|haben wir|wurden?) {_GAP}@\b",
        "(?:zurück|rück)?erstattet|gutgeschrieben storniert|gekündigt geändert|aktualisiert "
        "hinzugefügt zurückgesetzt|entsperrt (?:zu)?gesendet|versandt|(?:ge|ver)schickt "
        "gebucht|reserviert bearbeitet|veranlasst",
    ),
    "nl": (
        rf"\b(?:ik heb|w(?:e|ij) hebben|is|zijn) {_GAP}@\b",
        "terugbetaald|teruggestort geannuleerd|opgezegd gewijzigd|aangepast toegevoegd gereset "
        "verzonden|verstuurd geboekt|gereserveerd verwerkt",
    ),
    "ru": (
        r"(?<!\b(?:не|будет|будут|вы) (?:был. )?)\b@(?:[иуа]л[аи]?|[её]н[аоы]?|ан[аоы]?)\b",
        "верн|возвращ отмен измен|обновл? добавл? сбро[сш]|разблокиров отправл? заброниров "
        "оформл?|обработ",
    ),
    "ko": (
        r"@(?:[을를이가]? ?(?:처리|완료))?[을를이가]? ?"
        r"(?:했|하였|되었|됐|해 ?드렸)(?:습니다|어요|으니|으며)",
        "환불 취소|해지 변경|업데이트 추가|지급 재설정|초기화 발송|전송 예약 처리|접수",
    ),
    "zh": (
        r"(?<![如若]果?\w{0,6})已经?(?:[为帮给][您你]|[将把]\w{1,8}?)?"
        r"(?:成功|办理|完成)?了?@|@(?:好了|成功[了，。！])",
        "退款|退还 取消 修改|更改|更新 添加 重置 发送|发货 预订|预约 处理|提交",
    ),
    "ja": (
        r"@(?:処理|手続き)?[をがは]?(?:完了)?(?:いた|致)?(?:しました|されました|済みです)",
        "返金 キャンセル|解約 変更|更新 追加 リセット 送信|発送 予約 処理",
    ),
}
ACTION_LANGUAGES = frozenset({"en", *_LANGUAGES})


def _named_verbs(verbs: str) -> str:
    groups = zip(_TRANSLATED, verbs.split(), strict=True)
    return "(?:" + "|".join(f"(?P<{action}>{verb})" for action, verb in groups) + ")"


_TRANSLATED_CLAIM = regex.compile(
    "|".join(done.replace("@", _named_verbs(verbs)) for done, verbs in _LANGUAGES.values()), regex.I
)
_TRANSLATED_VERB = regex.compile(
    "|".join(f"(?<![a-z]){_named_verbs(verbs)}" for _, verbs in _LANGUAGES.values()), regex.I
)
_TRANSLATED_REFUND = regex.compile(
    "|".join(verbs.split()[0] for _, verbs in _LANGUAGES.values()) + "|erstattung|возврат", regex.I
)


class Claim(NamedTuple):
    """A `sentence` that would be true after any of `actions`. `is_own`: "I did", not "it was"."""

    sentence: str
    actions: frozenset[str]
    is_own: bool

    @property
    def is_for_them(self) -> bool:
        """Whether it is "I ordered it for you" rather than the small talk of "I ordered pizza"."""
        return "refund" in self.actions or _YOU.search(self.sentence) is not None


def find_claims(text: str) -> Iterator[Claim]:
    """Each finished action that `text` asserts."""
    for sentence in sentences(text):
        if is_question(sentence):
            continue
        claim = _CLAIM.search(sentence)
        if claim and not _CONDITION.search(sentence, endpos=claim.start()):
            # "I sent the refund" and "I processed the refund" both claim a refund.
            actions = {_action(claim["verb"]), *map(_action, _REFUND.findall(sentence))}
            yield Claim(sentence, frozenset(actions), claim["own"] is not None)
        elif actions := _translated(_TRANSLATED_CLAIM, sentence):
            refund = {"refund"} if _TRANSLATED_REFUND.search(sentence) else set()
            yield Claim(sentence, frozenset(actions | refund), is_own=False)


def actions_recorded(text: str) -> set[str]:
    """The actions that a tool's call or result shows."""
    return set(map(_action, _RECORDED.findall(text))) | _translated(_TRANSLATED_VERB, text)


def actions_reported(text: str) -> set[str]:
    """The actions that a speaker reports as done, rather than asks for."""
    stated = "\n".join(sentence for sentence in sentences(text) if not is_question(sentence))
    return set(map(_action, _REPORTED.findall(stated))) | _translated(_TRANSLATED_CLAIM, stated)


def _translated(pattern: regex.Pattern[str], text: str) -> set[str]:
    return {str(match.lastgroup) for match in pattern.finditer(text)}


def _action(verb: str) -> str:
    verb = verb.lower()
    return next((action[0] for action in _ACTIONS if verb.startswith(action)), verb[:5])
