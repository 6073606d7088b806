"""Replies that speak as the other person."""

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import Self

import numpy as np
import regex
from pydantic import BaseModel

from wellspoken.data import Conversation, Message
from wellspoken.text.ngrams import ngrams
from wellspoken.text.words import plain_words, sentences

_FEWEST_MESSAGES = 100
_FALSE_ALARMS = 0.005  # The share of people's own replies that may sound like the other side.
_LEAST_EVIDENCE = 3.0
_SHORTEST = 4  # Words. Either side may say "thank you".

_OTHERS_LABEL = regex.compile(
    r"(?:^|(?<=[.!?] ))(?:user|customer|client|human) ?:[^\n]{0,80}|<\|im_start\|>user",
    regex.IGNORECASE | regex.MULTILINE,
)
_ABOUT_ONESELF = regex.compile(
    r"\bmy (?P<what>(?:\w{1,12} )?(?:name|username|e-?mail|address|id|number))(?: is|:) "
    r"(?P<value>[\w@.+-]{2,64}(?<!\.))",
    regex.IGNORECASE,
)


class Sides(BaseModel, frozen=True):
    """Naive Bayes over words and pairs of words: how much a sentence sounds like the user's."""

    log_odds: dict[str, float] = {}  # Above 0, the phrase is more the user's than the replier's.
    threshold: float = _LEAST_EVIDENCE

    @classmethod
    def learn(cls, conversations: Sequence[Conversation]) -> Self:
        """Nothing is learnt where the speakers have no roles, or say too little."""
        chats = [chat for chat in conversations if not chat.both_sides]
        if min(len(_said(chats, role)) for role in ("user", "assistant")) < _FEWEST_MESSAGES:
            return cls()
        # Each half is scored by the other, as a model's replies will be by unseen counts.
        halves = chats[::2], chats[1::2]
        scores = [
            judge._most_like_the_user(text)[0]
            for learnt, scored in (halves, halves[::-1])
            for judge in [cls(log_odds=_log_odds(learnt))]
            for text in _said(scored, "assistant")
        ]
        threshold = max(_LEAST_EVIDENCE, float(np.quantile(scores, 1 - _FALSE_ALARMS)))
        return cls(log_odds=_log_odds(chats), threshold=threshold)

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
        evidence, sentence = self._most_like_the_user(text)
        return sentence if evidence > self.threshold else None

    def _most_like_the_user(self, text: str) -> tuple[float, str]:
        scored = [
            (sum(self.log_odds.get(phrase, 0) for phrase in phrases) / len(phrases) ** 0.5, said)
            for said in sentences(text)
            if len(plain_words(said)) >= _SHORTEST and (phrases := _phrases(said))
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
