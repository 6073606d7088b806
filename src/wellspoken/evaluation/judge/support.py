"""Checks the details and claims of a reply against the conversation so far."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wellspoken.data import Message
from wellspoken.evaluation.judge.actions import actions_mentioned, actions_recorded, find_claims
from wellspoken.evaluation.judge.assertions import find_assertions, is_question, stems
from wellspoken.evaluation.judge.details import Detail, Evidence, find_details
from wellspoken.evaluation.judge.spans import sentences

_NEW_SHARE = 0.4  # Of a fact's content words. With fewer new ones, it rewords the conversation.
_EMPTY_WORDS = stems(
    "ok okay alright yes sure great good fine well right correct sorry unfortunately actually "
    "look looks like seems appears see set done ready problem issue thing things way really"
)


class Statement(NamedTuple):
    """A detail or claim, the sentence that holds it, and whether the conversation supports it."""

    detail: Detail
    sentence: str
    supported: bool


class Record:
    """All that the messages of one conversation have established."""

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self._evidence = Evidence()
        self._actions: set[str] = set()
        self._stems: set[str] = set()
        for message in messages:
            self.add(message)

    def add(self, message: Message) -> None:
        calls = json.dumps(message.tool_calls, ensure_ascii=False) if message.tool_calls else ""
        self._evidence.add(f"{message.content}\n{calls}")
        # To ask whether the laces are brown does not make them so.
        stated = (said for said in sentences(message.content) if not is_question(said))
        self._stems |= stems(" ".join([*stated, calls]))
        if message.role == "tool":
            self._actions |= actions_recorded(f"{message.content} {message.name or ''}")
        else:
            self._actions |= actions_mentioned(message.content) | actions_recorded(calls)

    def check(self, text: str, names: frozenset[str]) -> Iterator[Statement]:
        """What `text` states. `names` are words to read as names even at a sentence's start."""
        for sentence in sentences(text):
            for detail in find_details(sentence, names):
                yield Statement(detail, sentence, self._evidence.supports(detail))
        claims = {claim.words: claim for claim in find_claims(text)}
        for sentence, claim in claims.items():
            # "I sent the refund" and "I processed the refund" both claim a refund.
            claimed = {claim.key} | (actions_recorded(sentence) & {"refund"})
            yield Statement(claim, sentence, not claimed.isdisjoint(self._actions))
        for fact in (fact for fact in find_assertions(text) if fact.words not in claims):
            said = set(fact.key.split())
            new = said - self._stems - _EMPTY_WORDS
            supported = len(new) < _NEW_SHARE * len(said) or not new
            yield Statement(fact._replace(key=" ".join(sorted(new))), fact.words, supported)
