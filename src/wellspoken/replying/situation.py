"""One prompt, with all that the memory has for it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wellspoken.data import Message, Prompt
from wellspoken.generation.reply import Source
from wellspoken.judges.faults.assertions import is_question
from wellspoken.judges.selector.features import RECENT_MESSAGES
from wellspoken.judges.spelling import standard_spelling
from wellspoken.memory.store import FROM_FEEDBACK, Memory
from wellspoken.text.words import content_words, sentences

RELEVANT = 0.5

# What a line can do, by examples that do nothing else.
# The multilingual encoder knows these in other languages too.
HOLDING = (
    "Let me check that for you.",
    "One moment, please.",
    "Please allow me a moment to check the details.",
    "Please give me a few minutes to look into this.",
)
RESUMING = ("Thank you for waiting.", "Thanks for your patience.")
NUDGING = (
    "Are we still connected?",
    "Are you still there?",
    "Since I did not get a response from you, I have to end this chat.",
)
CLOSING = (
    "Is there anything else I can help you with?",
    "Have a great day!",
    "Thank you for contacting us.",
)
_OTHER_ACT, SAME_ACT = 0.4, 0.75  # Cosines between which a line comes to be one of those.

_UNLIKE, _ALIKE = 0.45, 0.9  # Cosines between which two lines come to say the same.
_NOTED_PASSAGES, _NOTED_REPLIES, _WORTH_A_NOTE = 2, 2, 0.1
_WORDS_OF_A_QUESTION = 2  # With fewer, as in "Why?", the same words do not ask the same.


class Answer(NamedTuple):
    """What a document says to the last message, or what an agent sent after the same one."""

    text: str
    source: Source
    relevance: float  # From 0 to 1.


class Situation:
    def __init__(self, memory: Memory, prompt: Prompt, without: str | None = None) -> None:
        """`without` is the id of a conversation whose replies are not to be recalled."""
        self.memory, self.prompt, self.messages = memory, prompt, prompt.messages
        self.recall = memory.replies.recall(self.messages, without)
        self.found = memory.passages.search(self.messages) if memory.passages else []

        # The lines of the recalled replies, end to end.
        lines = [sentences(each.text) or [""] for each in self.recall.replies]
        self.lines = [(row, line) for row, own in enumerate(lines) for line in own]
        self.line_vectors = self.vectors([line for _, line in self.lines])
        self.starts = np.cumsum([0, *map(len, lines)])[:-1]
        self.reply_vectors = unit(np.add.reduceat(self.line_vectors, self.starts))

        own = [place for place, each in enumerate(self.messages) if each.role == "assistant"]
        self.unanswered = lines_by("user", self.messages[own[-1] + 1 if own else 0 :])
        self.has_question = any(map(is_question, self.unanswered[-3:]))
        self.recent = self.messages[-2 * RECENT_MESSAGES :]
        self._said = self.vectors(lines_by("assistant", self.recent))
        self.answers = self._corrections() or [
            Answer(f.answer, Source("document", f.passage.name, f.passage.text), f.relevance)
            for f in self.found
            if not f.is_for_staff
        ]

    @property
    def notes(self) -> list[str]:
        """What the model gets to read."""
        passages = [each.passage.text for each in self.found if each.relevance > _WORTH_A_NOTE]
        replies = list(dict.fromkeys(each.text for each in self.recall.replies))
        return [*passages[:_NOTED_PASSAGES], *replies[:_NOTED_REPLIES]]

    def source(self, row: int) -> Source:
        text, conversation, _ = self.recall.replies[row]
        return Source("reply", conversation, text)

    def vectors(self, lines: Sequence[str]) -> np.ndarray:
        """[lines, width]"""
        return self.memory.encoder.embed_sentences(list(map(standard_spelling, lines)), {})

    def meaning(self, text: str) -> np.ndarray:
        return unit(self.vectors(sentences(text) or [""]).sum(0))

    def closeness(self, first: str, second: str) -> float:
        return float(self.meaning(first) @ self.meaning(second))

    def does(self, act: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """[lines], from 0 to 1: how surely each line does the same as those of `act`."""
        cosines = (vectors @ self.vectors(act).T).max(1)
        return ((cosines - _OTHER_ACT) / (SAME_ACT - _OTHER_ACT)).clip(0, 1)

    def usualness(self, vectors: np.ndarray, own_row: int | None) -> np.ndarray:
        """[lines]: the weight of the other recalled replies that have a line like it."""
        has = np.maximum.reduceat(sameness(self.line_vectors @ vectors.T), self.starts)
        return (self.recall.weights * (np.arange(len(has)) != own_row)) @ has

    def said_already(self, vectors: np.ndarray) -> np.ndarray:
        """[lines], from 0 to 1."""
        return sameness((vectors @ self._said.T).max(1, initial=0))

    def _corrections(self) -> list[Answer]:
        # The same statement, such as an order's number, calls for other replies in other chats.
        asked = " ".join(filter(is_question, self.unanswered))
        if len(content_words(asked)) < _WORDS_OF_A_QUESTION:
            return []
        return [
            Answer(reply.text, self.source(row), float(self.recall.likeness[row].clip(max=1)))
            for row, reply in enumerate(self.recall.replies)
            if reply.conversation.startswith(FROM_FEEDBACK) and self.recall.likeness[row] > _ALIKE
        ][:1]


def with_notes(prompt: Prompt, notes: Sequence[str]) -> Prompt:
    """They come last, so that the turns of one conversation still share their opening."""
    if not notes:
        return prompt
    listed = "".join(f"\n- {' '.join(note.split())}" for note in notes)
    message = Message("user", f"Notes that may help you reply:{listed}")
    return prompt._replace(messages=(*prompt.messages, message))


def lines_by(role: str, messages: Sequence[Message]) -> list[str]:
    """At most the last few of each message, which bounds the time."""
    return [line for m in messages if m.role == role for line in sentences(m.content)[-12:]]


def sameness(cosines: np.ndarray) -> np.ndarray:
    return ((cosines - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
