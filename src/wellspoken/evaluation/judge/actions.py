"""Finds claims that something has been done, such as "I have refunded your order"."""

from collections.abc import Iterator

import regex

from wellspoken.evaluation.judge.details import Detail
from wellspoken.evaluation.judge.spans import sentences

# Each action: the words that claim it, and the beginnings of words that show it in a record.
_ACTIONS = {
    "refund": ("refunded credited reimbursed waived", "refund credit reimburs waive"),
    "cancel": ("cancell?ed removed deleted", "cancel remov delet updat refund"),
    "change": (
        "changed updated upgraded corrected fixed resolved adjusted extended rescheduled switched "
        "added applied entered activated",
        "chang updat upgrad correct fix resolv adjust exten reschedul switch add appl enter "
        "activat",
    ),
    "create": ("reset created generated unlocked", "reset creat generat unlock"),
    "send": ("sent resent e-?mailed mailed shipped", "sen resen email mail ship"),
    "order": (
        "booked reserved ordered placed scheduled purchased",
        "book reserv order plac schedul made confirm",
    ),
    "process": (
        "processed issued submitted completed initiated approved charged",
        "process issu submit complet initiat approv charg made updat enter",
    ),
    "report": (
        "notified escalated reported forwarded contacted informed",
        "notif escalat report forward contact inform",
    ),
}
_CLAIMED = "|".join(
    f"(?P<{action}>{'|'.join(verbs.split())})" for action, (verbs, _) in _ACTIONS.items()
)
_ADVERBS = r"(?:(?:just|now|already|also|successfully|all) ){0,2}"
_CLAIM = regex.compile(
    rf"""\b(?:
        (?:i|we)(?:[ ]?['’][ ]?ve|ve|[ ]have)?[ ](?:(?:went|gone)[ ]ahead[ ]and[ ])?
      | (?:has|have|['’]s)[ ](?:now[ ]|already[ ])?been[ ]
      | (?:your|the)[ ](?:\w{{1,20}}[ ]){{1,3}}(?:is|are|was|were)[ ]
    ){_ADVERBS.replace(" ", "[ ]")}(?:{_CLAIMED})\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
_UNASSERTED = regex.compile(r"\b(?:if|once|when|whether|after|until|unless|before)\b", regex.I)
_SPOKEN = regex.compile(rf"\b(?:{_CLAIMED})\b", regex.IGNORECASE)
_RECORDED = {
    action: regex.compile(rf"(?<![a-z])(?:{'|'.join(stems.split())})", regex.IGNORECASE)
    for action, (_, stems) in _ACTIONS.items()
}


def find_claims(text: str) -> Iterator[Detail]:
    """Each finished action that `text` asserts, with the kind of action as its key."""
    for sentence in sentences(text):
        claim = None if sentence.endswith("?") else _CLAIM.search(sentence)
        if claim and not _UNASSERTED.search(sentence, endpos=claim.start()):
            yield Detail("action", sentence, str(claim.lastgroup))


def actions_recorded(text: str) -> set[str]:
    """The kinds of action that a tool's call or result shows."""
    return {action for action, pattern in _RECORDED.items() if pattern.search(text)}


def actions_mentioned(text: str) -> set[str]:
    """The kinds of action that a speaker reports as done, rather than asks for."""
    stated = (sentence for sentence in sentences(text) if not sentence.endswith("?"))
    return {str(match.lastgroup) for said in stated for match in _SPOKEN.finditer(said)}
