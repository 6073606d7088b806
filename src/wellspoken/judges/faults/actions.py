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


class Claim(NamedTuple):
    """A `sentence` that would be true after any of `actions`. `is_own`: "I did", not "it was"."""

    sentence: str
    actions: frozenset[str]
    is_own: bool


def find_claims(text: str) -> Iterator[Claim]:
    """Each finished action that `text` asserts."""
    for sentence in sentences(text):
        claim = None if is_question(sentence) else _CLAIM.search(sentence)
        if claim and not _CONDITION.search(sentence, endpos=claim.start()):
            # "I sent the refund" and "I processed the refund" both claim a refund.
            actions = {_action(claim["verb"]), *map(_action, _REFUND.findall(sentence))}
            yield Claim(sentence, frozenset(actions), claim["own"] is not None)


def actions_recorded(text: str) -> set[str]:
    """The actions that a tool's call or result shows."""
    return set(map(_action, _RECORDED.findall(text)))


def actions_reported(text: str) -> set[str]:
    """The actions that a speaker reports as done, rather than asks for."""
    stated = (sentence for sentence in sentences(text) if not is_question(sentence))
    return {_action(verb) for sentence in stated for verb in _REPORTED.findall(sentence)}


def _action(verb: str) -> str:
    verb = verb.lower()
    return next((action[0] for action in _ACTIONS if verb.startswith(action)), verb[:5])
