"""Replies that speak as the other person."""

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import Self

import numpy as np
import regex
from pydantic import BaseModel

from wellspoken.data import Conversation, Message
from wellspoken.judges.faults.repeats import length
from wellspoken.text.ngrams import ngrams
from wellspoken.text.words import plain_words, sentences

_FEWEST_MESSAGES = 100
_FALSE_ALARMS = 0.005  # The share of people's own replies that may sound like the other side.
_LEAST_EVIDENCE = 3.0
_SHORTEST = 4  # Words. Either side may say "thank you".

_OTHERS_LABEL = regex.compile(
    r"(?:^|(?<=[.!?] |[。！？]))(?:user|customer|cliente?|human|kunde|клиент|고객|客户|顾客"
    r"|用户) ?[:：][^\n]{0,80}|<\|im_start\|>user",
    regex.IGNORECASE | regex.MULTILINE,
)
_ABOUT_ONESELF = regex.compile(
    r"\bmy (?P<what>(?:\w{1,12} )?(?:name|username|e-?mail|address|id|number))(?: is|:) "
    r"(?P<value>[\w@.+-]{2,64}(?<!\.))",
    regex.IGNORECASE,
)
# Too short for counts to tell whose they are, these take up or turn down an offer.
_ANSWERS_AN_OFFER = regex.compile(
    r"^\W*(?:(?:oh|ah)\W+)?(?:(?:yes|yeah|yep|sure|ok|okay)\W+(?:please(?: do)?|i'd (?:like|love) "
    r"(?:that|one)|that would be (?:great|lovely|nice))|please do|no\W+thank(?:s| you)"
    r"|s[ií]m?\W+por favor|não\W+obrigad[oa]|no\W+gra(?:cias|zie)|sì\W+(?:grazie|per favore)"
    r"|ja\W+bitte|nein\W+danke|oui\W+s'il (?:vous|te) pla[iî]t|non\W+merci|нет\W+спасибо"
    r"|[네예]\W+부탁(?:드립니다|드려요|합니다|해요)|(?:好的?|是的)\W*(?:麻烦[你您]了|拜托了)"
    r"|不用了\W*谢谢|はい\W*お願いします)(?=\W*$|[.!。！]|,? thank)",
    regex.IGNORECASE,
)
_OFFER = regex.compile(
    r"\b(?:(?:shall|should|can|could|may|do|must) (?:i|we)|(?:i|we)(?: can| could| will|'ll)|let me"
    r"|you (?:\w+ )?(?:like|want|need|care|asking)|(?:want|need) (?:me|an?|some)|how about"
    r"|anything else|posso|devo|quer|precisa|puedo|debo|quieres?|necesitas?|vuole|(?:soll|kann"
    r"|darf) ich|möchten|brauchen|(?:dois|puis)-je|voulez|мне|хотите)\b|[릴할낼]까요|필요|要不要"
    r"|需要|要我|ましょうか",
    regex.IGNORECASE,
)
_REQUEST = regex.compile(r"\b(?:can|could|will|would) you\b", regex.IGNORECASE)


class Sides(BaseModel, frozen=True):
    """Naive Bayes over words and pairs of words: how much a sentence sounds like the user's."""

    log_odds: dict[str, float] = {}  # Above 0, the phrase is more the user's than the replier's.
    threshold: float = _LEAST_EVIDENCE
    have_roles: bool = False

    @classmethod
    def learn(cls, conversations: Sequence[Conversation]) -> Self:
        """Nothing is learnt where the speakers have no roles, or say too little."""
        chats = [chat for chat in conversations if not chat.both_sides]
        if min(len(_said(chats, role)) for role in ("user", "assistant")) < _FEWEST_MESSAGES:
            return cls(have_roles=2 * len(chats) > len(conversations))
        # Each half is scored by the other, as a model's replies will be by unseen counts.
        halves = chats[::2], chats[1::2]
        scores = [
            judge._most_like_the_user(text)[0]
            for learnt, scored in (halves, halves[::-1])
            for judge in [cls(log_odds=_log_odds(learnt))]
            for text in _said(scored, "assistant")
        ]
        threshold = max(_LEAST_EVIDENCE, float(np.quantile(scores, 1 - _FALSE_ALARMS)))
        return cls(log_odds=_log_odds(chats), threshold=threshold, have_roles=True)

    def find_other_voice(self, text: str, messages: Sequence[Message]) -> str | None:
        """The stretch of `text` that is the other person's to say."""
        if labelled := _OTHERS_LABEL.search(text):
            return labelled[0]
        heard = [m.content.lower() for m in messages if m.role == "user"]
        own = [m.content.lower() for m in messages if m.role in ("assistant", "system")]
        for match in _ABOUT_ONESELF.finditer(text):
            claim, value = match[0].lower(), match["value"].lower()
            is_code = any(character.isdigit() for character in value)
            theirs = any(claim in said or (is_code and value in said) for said in heard)
            if theirs and not any(claim in said for said in own):
                return match[0]
        last = heard[-1].replace("’", "'") if heard else ""
        # Between equals an offer can be as short as "Tea?", so only a request rules one out.
        was_asked = _REQUEST.search(last) or (self.have_roles and last.endswith(("?", "？")))
        if was_asked and not _OFFER.search(last) and (taken := _ANSWERS_AN_OFFER.match(text)):
            return taken[0].strip()
        evidence, sentence = self._most_like_the_user(text)
        return sentence if evidence > self.threshold else None

    def _most_like_the_user(self, text: str) -> tuple[float, str]:
        scored = [
            (sum(self.log_odds.get(phrase, 0) for phrase in phrases) / len(phrases) ** 0.5, said)
            for said in sentences(text)
            if length(plain_words(said)) >= _SHORTEST and (phrases := _phrases(said))
        ]
        return max(scored, default=(0.0, ""))


def _said(chats: Sequence[Conversation], role: str) -> list[str]:
    return [m.content for chat in chats for m in chat.turns if m.role == role and m.is_spoken]


def _phrases(text: str) -> list[str]:
    words = plain_words(text)
    return list(dict.fromkeys([*words, *map(" ".join, ngrams(words, 2))]))


def _log_odds(chats: Sequence[Conversation]) -> dict[str, float]:
    user, replier = (
        Counter(phrase for text in _said(chats, role) for phrase in _phrases(text))
        for role in ("user", "assistant")
    )
    both = user + replier
    user_share = (user.total() + 1) / (both.total() + 2)
    # Smoothed toward the sides' own sizes, so that a rare phrase speaks for neither.
    return {
        phrase: log((user[phrase] / user_share + 2) / (replier[phrase] / (1 - user_share) + 2))
        for phrase, count in both.items()
        if count >= 3 and not any(character.isdigit() for character in phrase)
    }
