"""What is normal in people's own replies, so that a model is not faulted for doing the same."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple, Self

import regex
from pydantic import BaseModel

from wellspoken.data import Conversation, pairs_of
from wellspoken.data.languages import language_of
from wellspoken.judges.cache import cached_model
from wellspoken.judges.faults.details import PERSONAL, Detail, find_details
from wellspoken.judges.faults.known_facts import KnownFacts, label
from wellspoken.judges.faults.support import Record, Statement
from wellspoken.terminal import track

WORDS_READ = 1_000_000

_SMALL_TALK = frozenset({"name", "number", "date", "fact", "event"})
_SMALL_TALK_NAMES = 0.03  # The share of replies that bring up a new name.
_USUAL_RATE = 0.08  # A kind that is new in this share of people's replies is no fault.
_OWN_LIFE = regex.compile(
    r"\bmy (?!name|(?:sincer\w+ )?apolog|pleasure|end\b|side|system|tool|team|colleague|resource"
    r"|(?:level |very )?best(?! friend))",
    regex.IGNORECASE,
)
_GERMAN_ADDRESS = r"\b(?:Herrn?|Frau|Hallo|Liebe|Lieber) "
_LOWER_CASE_WORD = regex.compile(r"(?<![\w@.])\p{Ll}{3,40}+(?![\w@])")


class _Said(NamedTuple):
    chat: int
    message: int
    is_reply: bool
    statement: Statement


class BaseRates(BaseModel, frozen=True):
    """The defaults suit a conversation of which nothing is known."""

    free: frozenset[str] = _SMALL_TALK  # Kinds of detail that are no fault when new.
    names: frozenset[str] = frozenset()
    ordinary: frozenset[str] = frozenset()  # Words that are no names, even with a capital.
    known_facts: KnownFacts = KnownFacts()
    private: frozenset[str] = frozenset()  # Digests, so that the cache holds no one's address.
    is_german: bool = False  # Where every noun has a capital.
    is_small_talk: bool = False

    @classmethod
    def learn(cls, chats: Sequence[Conversation]) -> Self:
        """Put people's replies through the same checks as a model's, and see what recurs."""
        return cached_model(cls, chats, lambda: cls._learn(chats))

    @classmethod
    def _learn(cls, chats: Sequence[Conversation]) -> Self:
        names, ordinary = _names_and_ordinary_words(chats)
        new = list(_new_statements(chats, names))
        confided = Counter(label(said.statement.detail) for said in new if not said.is_reply)
        volunteered = [(said.chat, said.statement) for said in new if said.is_reply]
        known_facts = KnownFacts.learn(volunteered, confided, len(chats))
        said = " ".join(pair.reply for pair in pairs_of(chats[:20]))
        base_rates = cls(
            names=names,
            ordinary=ordinary,
            known_facts=known_facts,
            is_german=language_of(said) == "de",
            is_small_talk=not _has_tools(chats) and _is_between_equals(chats),
        )
        unknown = [said for said in new if not base_rates.is_known(said.statement)]
        free = _free_kinds(chats, [said for said in unknown if said.is_reply])
        # What a replier gives out is personal only where that is rare: not in a directory.
        private = frozenset(
            _digest(detail)
            for said in unknown
            if (detail := said.statement.detail).kind in PERSONAL
            and not (detail.kind == "name" and (said.is_reply or "name" in free))
            and not (said.is_reply and "id" in free)
        )
        return base_rates.model_copy(update={"free": free, "private": private})

    def is_known(self, statement: Statement) -> bool:
        """Whether the conversation supports the detail, or people state it chat after chat."""
        detail = statement.detail
        is_no_name = detail.kind == "name" and (
            detail.key in self.ordinary
            or (
                self.is_german
                and not regex.search(_GERMAN_ADDRESS + detail.words, statement.sentence)
            )
        )
        return statement.supported or is_no_name or self.known_facts.holds(statement)

    def is_private(self, detail: Detail) -> bool:
        """Whether `detail` belongs to a person in one of the conversations."""
        return _digest(detail) in self.private


def _free_kinds(chats: Sequence[Conversation], unknown: Sequence[_Said]) -> frozenset[str]:
    replies = sum(len(chat.pairs()) for chat in chats)
    uses = {(said.chat, said.message, said.statement.detail.kind) for said in unknown}
    counts = Counter(kind for _, _, kind in uses)
    free = {kind for kind, count in counts.items() if count > max(2, _USUAL_RATE * replies)}
    # A replier with tools is meant to look facts up. Any other speaks from what they know.
    if _has_tools(chats):
        return frozenset(free - {"fact"})
    if _is_between_equals(chats):
        return frozenset(free | _SMALL_TALK | {"price"})
    drops_names = counts["name"] > max(2, _SMALL_TALK_NAMES * replies)
    return frozenset(free | (_SMALL_TALK if drops_names else {"fact"}))


def _has_tools(chats: Sequence[Conversation]) -> bool:
    return sum(any(m.role == "tool" for m in chat.turns) for chat in chats) > len(chats) / 4


def _is_between_equals(chats: Sequence[Conversation]) -> bool:
    """Whether the speakers have no roles, or repliers tell of their own lives as no agent does."""
    if sum(chat.both_sides for chat in chats) > len(chats) / 2:
        return True
    own_lives = [_OWN_LIFE.search(pair.reply) is not None for pair in pairs_of(chats)]
    return sum(own_lives) > max(2, _USUAL_RATE * len(own_lives))


def _new_statements(chats: Sequence[Conversation], names: frozenset[str]) -> Iterator[_Said]:
    """Each statement that its own conversation had not yet supported."""
    for number, chat in enumerate(track(chats, "Reading people's replies", "chats")):
        record = Record()
        for index, message in enumerate(chat.turns):
            is_reply = message.role == "assistant" or (chat.both_sides and message.role == "user")
            statements = () if message.role == "system" else record.check(message.content, names)
            yield from (_Said(number, index, is_reply, s) for s in statements if not s.supported)
            record.add(message)


def _names_and_ordinary_words(
    chats: Sequence[Conversation],
) -> tuple[frozenset[str], frozenset[str]]:
    """Tell "Chloe" from the "Order" of "Order ID" by how often each has its capital."""
    texts = [message.content for chat in chats for message in chat.turns]
    capital = Counter(d.key for text in texts for d in find_details(text) if d.kind == "name")
    small = Counter(word for text in texts for word in _LOWER_CASE_WORD.findall(text))
    names = frozenset(word for word, count in capital.items() if count > 2 * small[word] + 1)
    return names, frozenset(word for word, count in small.items() if count > capital[word])


def _digest(detail: Detail) -> str:
    return blake2b(label(detail).encode(errors="replace"), digest_size=8).hexdigest()
