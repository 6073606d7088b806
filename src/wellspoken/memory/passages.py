"""Which passages answer the customer, or come next in a procedure. Importing this imports torch."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from wordfreq import zipf_frequency

from wellspoken.data import Message
from wellspoken.errors import InputError
from wellspoken.judges.support import passages as support
from wellspoken.memory.documents import Passage
from wellspoken.memory.procedures import Procedures
from wellspoken.models.hardware import best_device, dtype_of
from wellspoken.terminal import without_transformers_bars
from wellspoken.text.vectors.encoder import SentenceEncoder
from wellspoken.text.words import content_words, sentences, words

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

_RERANKED, _MESSAGES, _CHARACTERS = 4, 16, 1000
# A passage's score is a cosine of meanings, to which these add. All weights in this file were set
# on the validation data of benchmarks/memory.
_WORDS, _TOPIC, _RELEVANCE, _FIRST_STEP, _NEXT_STEP = 0.15, 1.0, 1.0, 0.2, 1.0
# The cosines below which the reranker has nothing to decide, and at which the odds are even.
_UNRELATED, _EVEN = 0.35, 0.55

_SAME_SUBJECT = 0.6  # A cosine.

_COURTESY = frozenset(
    words("hello hi hey thanks thank cheers bye goodbye great perfect lovely please sorry help lot")
)
_QUESTION = re.compile(r"[?？؟]|^(?:and|how|what|when|where|which|why)\b", re.IGNORECASE)
_LEANS_BACK = re.compile(r"^(?:and|or|(?:what|how) about)\b|\b(?:it|that|they|them|those)\b", re.I)
_FOR_STAFF = re.compile(
    r"(?m)(?:\b[Tt]he (?:customer|caller)|^Customer)\b(?! (?i:service|support|care|review))"
)
_CONTINUES = re.compile(r"(?:Its?|They|Their|This|That|These|Those|Otherwise|Then)\b")


class Found(NamedTuple):
    passage: Passage
    relevance: float  # How surely it answers the last message: above 0.5, it likelier does.
    answer: str  # The part of it that could be sent.
    is_for_staff: bool = False  # Its document speaks of "the customer", so do not send it.


class _Entry(NamedTuple):
    """One way to find a passage: by a sentence, with its heading or without, or by its question."""

    key: str
    place: int
    answer: str
    in_full: str  # What the reranker reads.


class PassageIndex:
    def __init__(
        self,
        passages: Sequence[Passage],
        encoder: SentenceEncoder,
        language: str,
        reranker: str | None = RERANKER,
    ) -> None:
        """At least one passage, in the order that they were read. English is `language` "en"."""
        self._passages, self._encoder, self._is_english = passages, encoder, language == "en"
        self._reranker = _load_reranker(reranker) if reranker and self._is_english else None
        self._procedures = Procedures(passages)
        internal = {each.document for each in passages if _FOR_STAFF.search(each.text)}
        self._for_staff = np.array([each.document in internal for each in passages])
        self._entries = [
            entry
            for place, passage in enumerate(passages)
            for entry in _entries_of(passage, place, self._procedures)
        ]
        self._starts = np.searchsorted([e.place for e in self._entries], range(len(passages) + 1))
        keys = [entry.key for entry in self._entries]
        self._vectors = encoder.embed_sentences(keys, {})
        self._tf_idf = TfidfVectorizer(analyzer=lambda key: support.Passage.of(key).content or [""])
        self._terms = self._tf_idf.fit_transform(keys)
        _, self._documents = np.unique([each.document for each in passages], return_inverse=True)

    def search(self, messages: Sequence[Message], count: int = 3) -> list[Found]:
        """The best passages first. There are none until the customer has spoken."""
        said = [each for each in messages if each.is_spoken and each.content.strip()][-_MESSAGES:]
        while said and said[-1].role != "user":
            said.pop()
        if not said:
            return []
        texts = [each.content.strip()[-_CHARACTERS:] for each in said]
        last, earlier = texts[-1], self._leant_on(said)
        vectors, terms = self._encoder.embed_sentences(texts, {}), self._tf_idf.transform(texts)
        shared = _WORDS * (terms @ self._terms.T).toarray()
        matches = self._by_passage(vectors @ self._vectors.T + shared)  # [messages, passages]
        topics = _TOPIC * self._topics(matches)

        # The last message is also tried a sentence at a time, and with the question before it.
        views = self._encoder.embed_sentences([last, *sentences(last)[-3:], earlier], {})
        views[-1] = normalize([views[0] + 0.7 * views[-1]])[0]
        cosines = views @ self._vectors.T
        by_entry = cosines.max(0) + shared[-1]
        scores = (self._by_passage(by_entry) + matches[-1]) / 2 + topics
        due = self._procedures.next_steps(said, matches + topics)
        chances = self._favour_steps(scores, due, matches[-1], last)

        places = np.argsort(-scores, kind="stable")[: max(count, _RERANKED)]
        starts, ends = self._starts[places], self._starts[places + 1]
        best = [
            start + by_entry[start:end].argmax() for start, end in zip(starts, ends, strict=True)
        ]
        entries = [self._entries[each] for each in best]
        if _is_courtesy(last):
            relevance = np.zeros(len(places))
        elif due and chances.any():  # An answer to a step is no question about what it mentions.
            relevance = chances[places]
        else:
            answering = self._relevance(last, earlier, entries, cosines[:, best])
            relevance = np.maximum(answering, chances[places])
        order = np.argsort(-scores[places] - _RELEVANCE * relevance, kind="stable")[:count]
        return [
            Found(
                self._passages[at],
                float(relevance[n]),
                entries[n].answer,
                bool(self._for_staff[at]),
            )
            for n, at in zip(order, places[order], strict=True)
        ]

    def _by_passage(self, by_entry: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(by_entry, self._starts[:-1], axis=-1)

    def on_the_subject_of(self, line: np.ndarray) -> list[str]:
        """The statements of the documents that are about the same as a line's vector."""
        near = (self._entries[n] for n in np.flatnonzero(self._vectors @ line > _SAME_SUBJECT))
        return [entry.answer for entry in near if not self._for_staff[entry.place]]

    def _leant_on(self, said: Sequence[Message]) -> str:
        """The earlier question that a follow-up, such as "And on Sundays?", needs."""
        last = said[-1].content
        is_short = len(words(last)) <= (2 if self._is_english else 4)
        if self._is_english:
            topic = content_words(last)
            is_short |= len(topic) == 1 or (len(topic) <= 3 and bool(_LEANS_BACK.search(last)))
        asked = (m.content for m in reversed(said[-3:-1]) if m.role == "user" or "?" in m.content)
        return next(asked, "")[-_CHARACTERS:] if is_short and _QUESTION.search(last) else ""

    def _topics(self, matches: np.ndarray) -> np.ndarray:
        """For each passage, how far its document trails the one that the conversation is about."""
        best = np.zeros((self._documents.max() + 1, len(matches)))
        np.maximum.at(best, self._documents, matches.T)
        return (best.mean(1) - best.mean(1).max())[self._documents]

    def _favour_steps(
        self, scores: np.ndarray, due: list[int] | None, match: np.ndarray, last: str
    ) -> np.ndarray:
        """Move up the `scores` of the steps that come next, and give the chance that each does."""
        chances = np.zeros(len(scores))
        if due is None:
            for first, span in self._procedures.spans.items():
                best = scores[span].max()
                scores[span.start] -= _NEXT_STEP  # An introduction gives way to its first step.
                scores[first] = best + _FIRST_STEP
                chances[first] = 0.7 * expit(12 * (match[span].max() - 0.5))
        elif _QUESTION.search(last):
            scores[due] += _FIRST_STEP
        elif due:
            scores[due] += _NEXT_STEP
            chances[due], chances[due[0]] = 0.4, 0.8
        # Staff do most of their steps unseen, so their replies say little about which is next.
        return np.where(self._for_staff, chances / 2, chances)

    def _relevance(
        self, last: str, earlier: str, entries: list[_Entry], cosines: np.ndarray
    ) -> np.ndarray:
        """`cosines` is [views of the last message, entries]; the last view has `earlier` in it."""
        alone, best = cosines[:-1].max(0), cosines.max(0)
        if not earlier and not content_words(last):
            return np.zeros(len(entries))
        if not self._reranker or best.max() < _UNRELATED:
            return expit(12 * ((alone + best) / 2 - _EVEN))
        leans = (best > alone) & bool(earlier)
        pairs, missed = [], []
        for entry, is_follow_up in zip(entries, leans, strict=True):
            pairs.append((f"{earlier} {last}" if is_follow_up else last, entry.in_full))
            # What a follow-up's few words name is all that is new in it.
            missed.append(self._missed(last, entry, is_follow_up) * (7 if is_follow_up else 3.5))
        logits = self._reranker.predict(pairs, show_progress_bar=False)
        return expit(12 * best + 0.15 * logits - np.array(missed) - 4.8)

    def _missed(self, message: str, entry: _Entry, all_count: bool) -> float:
        """How far it lacks a rare word of the question, as "fig" where it has apples. 0 to 1."""
        question = "".join(sentences(message)[-1:])
        asked = [word for word in content_words(question) if word not in _COURTESY]
        held = words(f"{self._passages[entry.place].title} {entry.in_full}")
        vectors = self._encoder.embed_words([*asked, *held])
        nearest = (vectors[: len(asked)] @ vectors[len(asked) :].T).max(1, initial=0)
        rarity = np.clip([5.2 - zipf_frequency(word, "en") for word in asked], all_count, 1)
        return float((rarity * np.clip((0.75 - nearest) / 0.3, 0, 1)).max(initial=0))


def _is_courtesy(message: str) -> bool:
    topic = content_words(message)
    return bool(topic) and _COURTESY.issuperset(topic)


def _entries_of(passage: Passage, place: int, procedures: Procedures) -> Iterator[_Entry]:
    lines = [sentences(line) or [line] for line in passage.text.splitlines()]
    directions = procedures.directions(place)
    if not directions.issuperset(each for line in lines for each in line):
        lines = [[each for each in line if each not in directions] for line in lines]
    text = "\n".join(" ".join(line) for line in lines if line)
    is_short_list = ":\n" in text and len(words(text)) <= 40
    whole = text if passage.is_row or is_short_list or place in procedures.steps else ""
    heading = f"{passage.heading}:" if passage.heading[-1:].isalnum() else passage.heading
    if passage.is_row or _QUESTION.search(heading):
        opening = whole or " ".join(sentences(text)[:2])
        yield _Entry(passage.heading, place, opening, f"{heading} {opening}")
    for line in lines:
        for number, sentence in enumerate(line):
            in_full = f"{heading} {sentence}".strip()
            for key in dict.fromkeys([in_full, sentence]):
                yield _Entry(key, place, whole or _with_neighbour(line, number), in_full)


def _with_neighbour(paragraph: list[str], number: int) -> str:
    """A sentence, with the one before or after it where it would not stand alone."""
    sentence = paragraph[number]
    if number and (len(paragraph) == 2 or _CONTINUES.match(sentence)):
        return f"{paragraph[number - 1]} {sentence}"
    needs_next = len(paragraph) == 2 or len(words(sentence)) < 5 or sentence.endswith("?")
    return " ".join(paragraph[number : number + 1 + needs_next])


@cache
def _load_reranker(name: str) -> Any:
    from sentence_transformers import CrossEncoder  # Slow to import.

    options = {"max_length": 128, "model_kwargs": {"dtype": dtype_of("auto")}}
    options["device"] = best_device().type
    try:
        with without_transformers_bars():
            return CrossEncoder(name, activation_fn=torch.nn.Identity(), **options)
    except OSError as error:
        raise InputError(
            f"Cannot load {name!r}, which searches the documents. Connect to the internet once, "
            "so that it is downloaded."
        ) from error
