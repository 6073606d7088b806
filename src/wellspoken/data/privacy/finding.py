"""All the personal details of a corpus, by shape, by name and by the user's own patterns."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import regex

from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.options import ReadOptions
from wellspoken.data.privacy.names import Names, Tagger
from wellspoken.data.privacy.patterns import Detail, shaped_details
from wellspoken.errors import InputError

KINDS = {
    "email": "e-mail addresses",
    "phone": "telephone numbers",
    "card": "card numbers",
    "account": "account numbers and user names",
    "address": "street addresses and postcodes",
    "key": "keys and passwords",
    "name": "people's names",
    "own": "matches of --redact-pattern",
}


class Finder:
    def __init__(
        self, conversations: Sequence[Conversation], options: ReadOptions, tagger: Tagger | None
    ) -> None:
        self._own = list(map(_compiled, options.redact_patterns))
        public = [each for each in options.keep if each.strip()]
        self._kept = regex.compile(r"(?i)(?<!\w)\L<kept>(?!\w)", kept=public) if public else None
        texts = dict.fromkeys(text for each in conversations for text in texts_of(each))
        self._names = Names(texts, (n for each in conversations for n in speakers_of(each)), tagger)

    def within(self, conversation: Conversation) -> Callable[[str], list[Detail]]:
        """What finds the details in a text of this conversation, in order and without overlaps."""
        parts = self._names.in_conversation(texts_of(conversation), speakers_of(conversation))

        def details(text: str) -> list[Detail]:
            own = (Detail.of(m, "own") for each in self._own for m in each.finditer(text) if m[0])
            found = [*own, *shaped_details(text), *self._names.details(text, parts)]
            kept = [match.span() for match in self._kept.finditer(text)] if self._kept else []
            private = (d for d in found if not any(a <= d.start and d.end <= b for a, b in kept))
            return list(_apart(sorted(private, key=lambda each: (each.start, -each.end))))

        return details


def count_details(conversations: Sequence[Conversation]) -> dict[str, int]:
    """How many of each kind, each once a conversation. Names are found without the tagger."""
    finder, counts = Finder(conversations, ReadOptions(), None), Counter[str]()
    for conversation in conversations:
        details = finder.within(conversation)
        distinct = {d for text in texts_of(conversation) for d in spelt_out(text, details(text))}
        counts.update(kind for kind, _ in distinct)
    return {name: counts[kind] for kind, name in KINDS.items() if counts[kind]}


def spelt_out(text: str, details: list[Detail]) -> Iterator[tuple[str, str]]:
    """Each detail's kind and text. Of a name in several words, the first stands for it."""
    end = -2
    for detail in details:
        if not (detail.kind == "name" and detail.start == end + 1):
            yield detail.kind, text[detail.start : detail.end].casefold()
        end = detail.end if detail.kind == "name" else -2


def texts_of(conversation: Conversation) -> list[str]:
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    for turn in conversation.turns:
        texts.append(turn.content)
        for call in turn.tool_calls:
            _rewritten(call["function"]["arguments"], collect)
    return texts


def with_texts(turn: Message, rewrite: Callable[[str], str]) -> Message:
    """The message with its words, and the arguments of its calls, rewritten."""
    calls = tuple(
        call
        | {
            "function": call["function"]
            | {"arguments": _rewritten(call["function"]["arguments"], rewrite)}
        }
        for call in turn.tool_calls
    )
    return replace(turn, content=rewrite(turn.content), tool_calls=calls)


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(each, rewrite) for key, each in value.items()}
    if isinstance(value, list):
        return [_rewritten(each, rewrite) for each in value]
    if type(value) is int:
        return int(text) if (text := rewrite(str(value))).lstrip("-").isdecimal() else text
    return rewrite(value) if isinstance(value, str) else value


def speakers_of(conversation: Conversation) -> list[str]:
    return [turn.name for turn in conversation.turns if turn.name and turn.role != "tool"]


def _apart(details: list[Detail]) -> Iterator[Detail]:
    """What sticks out of an earlier detail is a detail of its own."""
    end = 0
    for detail in details:
        if detail.end > end:
            yield detail._replace(start=max(detail.start, end))
            end = detail.end


def _compiled(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise InputError(
            f"--redact-pattern {pattern!r} is no regular expression: {error}."
        ) from error
