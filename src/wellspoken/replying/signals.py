"""What tells a candidate that a reader would send from one that they would not."""

from collections.abc import Iterator, Sequence
from itertools import compress
from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np
import regex
import torch
from cachetools import LRUCache

from wellspoken.data import Prompt
from wellspoken.generation.int8 import Int8Cache, is_int8
from wellspoken.judges.faults.assertions import is_question
from wellspoken.judges.selector.features import encode_texts
from wellspoken.memory.store import Memory
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import batch_of, token_log_probs
from wellspoken.models.loading import position_limit
from wellspoken.rendering.renderer import Renderer
from wellspoken.replying.candidates import Candidate
from wellspoken.replying.situation import (
    CLOSING,
    HOLDING,
    NUDGING,
    SAME_ACT,
    Situation,
    lines_by,
    sameness,
    unit,
)
from wellspoken.text.words import content_words, sentences, words

_HOLDS, _HOLDS_TRIED = 4, 32
_SAMPLE, _TEXTS_REMEMBERED = 2048, 8192
_REPLY_TOKENS, _MOST_NATS = 32, 6.0
# A desk whose chats were anonymised has a blank for each of its own links and products.
_BLANK = regex.compile(r"\[(?!link|product|company)[a-z -]{4,16}\]")


class Signals(NamedTuple):
    # Whether people say such things here.
    fit: float  # The selector's nats, below those of the best candidate.
    agreed: float  # Its mean cosine with the recalled replies.
    usual: float  # How usual among them its least usual line is.
    covers: float  # The share of their lines that it has.
    precedent: float  # How like this prompt is the likest that got such a reply.
    stock: float  # The log of the share of all past replies that say the same.
    is_draft: float
    like_drafts: float  # Its cosine with the model's drafts.

    # Whether it rests on anything.
    relevance: float  # That of the answer that it cites.
    passed_over: float  # How much more relevant another answer is.
    surprise: float  # See `Blanks.surprise`.
    has_blank: float
    cut_off: float
    length: float  # The log of its words.
    new_words: float  # The log of those that the conversation does not have.

    # Whether it moves the conversation on.
    repeats: float  # The share of its lines that the replier has said already.
    repeats_a_line: float
    repeats_itself: float
    runs_on: float  # It goes on after a question.
    nudges: float  # It asks whether the customer is still there.
    asks: float
    asks_again: float  # If it asks, the share of its words that have come up before.
    on_topic: float  # Its cosine with the nearest of the customer's lines.
    answers: float  # The same, with a question that is still open.
    holds: float  # It asks for a moment...
    holds_a_question: float  # ...where a question is open...
    holds_as_usual: float  # ...where the recalled replies do...
    holds_again: float  # ...or where the replier has just done so.
    closes: float
    closes_a_question: float

    # The same for all candidates, and so only of use to the confidence.
    familiar: float  # How like this prompt are those of the recalled replies.
    has_question: float
    follows_customer: float
    heard: float  # The log of the words that wait for a reply.

    # By the run's model. These take most of the time, so only a shortlist has them.
    likely: float = 0.0  # Its log probability, for each token.
    least_likely: float = 0.0  # That of its least likely token.
    expected: float = 0.0  # The nats that the prompt adds, over the root of its tokens.


class Gauge:
    """Measures the signals, against one memory."""

    def __init__(self, memory: Memory) -> None:
        self._encoder, index = memory.encoder, memory.replies
        step = -(-len(index.replies) // _SAMPLE)
        self._sample = index.keys.meanings[::step].float().numpy()
        # The desk's own ways to ask for a moment, which is right where it has to look things up.
        holding = self._encoder.embed_sentences(HOLDING, {})
        nearest = np.argsort(-(holding @ self._sample.T).max(0))[:_HOLDS_TRIED]
        replies = [index.replies[step * n] for n in nearest]
        ends = self._encoder.embed_sentences([(sentences(r.text) or [""])[-1] for r in replies], {})
        holds = compress(replies, (ends @ holding.T).max(1) > SAME_ACT)
        self.holding_replies = [r for r in holds if not ("[" in r.text or r.character)][:_HOLDS]

    def measure(self, situation: Situation, candidates: Sequence[Candidate]) -> Iterator[Signals]:
        memory, recall, messages = situation.memory, situation.recall, situation.messages
        encoded = encode_texts(self._encoder, [each.text for each in candidates])
        fits = memory.replies.fit(recall, encoded)
        stocks = np.log((sameness(encoded.meanings[:, 0] @ self._sample.T) ** 2).mean(1) + 1e-3)
        drafts = unit(encoded.meanings[[each.is_draft for each in candidates], 0].sum(0))

        known = {word for each in messages for word in content_words(each.content)}
        theirs = situation.vectors(lines_by("user", situation.recent))
        unanswered = situation.vectors(situation.unanswered)
        has_question = situation.has_question
        said_last = [each for each in messages if each.role == "assistant"][-1:]
        has_held = situation.does(HOLDING, situation.vectors(lines_by("assistant", said_last))).max(
            initial=0
        )
        holding = situation.does(HOLDING, situation.line_vectors)
        usually_holds = recall.weights @ np.maximum.reduceat(holding, situation.starts)
        line_counts = np.diff(situation.starts, append=len(holding))
        best_relevance = max((each.relevance for each in situation.answers), default=0.0)

        for candidate, fit, stock in zip(candidates, fits, stocks, strict=True):
            lines, content = sentences(candidate.text), set(content_words(candidate.text))
            vectors, asks = situation.vectors(lines), any(map(is_question, lines))
            whole = unit(vectors.sum(0))
            cosines, again = situation.reply_vectors @ whole, situation.said_already(vectors)
            covered = sameness(situation.line_vectors @ vectors.T).max(1)
            covered = np.add.reduceat(covered, situation.starts) / line_counts
            holds, closes = (situation.does(act, vectors).max() for act in (HOLDING, CLOSING))
            yield Signals(
                fit=fit - fits.max(),
                agreed=recall.weights @ cosines,
                usual=sqrt(situation.usualness(vectors, candidate.row).min()),
                covers=recall.weights @ covered,
                precedent=(recall.likeness * sameness(cosines)).max(),
                stock=stock,
                is_draft=candidate.is_draft,
                like_drafts=drafts @ whole,
                relevance=candidate.relevance,
                passed_over=best_relevance - candidate.relevance,
                surprise=memory.blanks.surprise(candidate.text, known),
                has_blank=bool(_BLANK.search(candidate.text)),
                cut_off=candidate.cut_off,
                length=log(len(words(candidate.text))),
                new_words=log(1 + len(content - known)),
                repeats=again.mean(),
                repeats_a_line=(again * [min(len(words(line)) / 8, 1) for line in lines]).max(),
                repeats_itself=np.triu(sameness(vectors @ vectors.T), 1).max(),
                runs_on=any(map(is_question, lines[:-1])),
                nudges=situation.does(NUDGING, vectors).max(),
                asks=asks,
                asks_again=asks * len(content & known) / max(len(content), 1),
                on_topic=(vectors @ theirs.T).max(initial=0),
                answers=has_question * (vectors @ unanswered.T).max(initial=0),
                holds=holds,
                holds_a_question=holds * has_question,
                holds_as_usual=holds * sqrt(usually_holds),
                holds_again=holds * has_held,
                closes=closes,
                closes_a_question=closes * has_question,
                familiar=recall.weights @ recall.likeness,
                has_question=has_question,
                follows_customer=bool(messages) and messages[-1].role == "user",
                heard=log(1 + len(words(" ".join(situation.unanswered)))),
            )


class Likelihoods:
    """Measures the last three signals. In 8 bits, the prompt is still there from the draft."""

    def __init__(self, model: Any, renderer: Renderer) -> None:
        self._model, self._renderer = model, renderer
        self._bare = LRUCache[str, float](_TEXTS_REMEMBERED)  # A desk's replies come up again.
        if not is_int8(model):
            # With the same weights, but apart: in a server, another thread drafts meanwhile.
            self._reader = Backbone(model.requires_grad_(False), fused=True).frozen_copy()

    def measure(self, prompt: Prompt, texts: Sequence[str]) -> Iterator[dict[str, float]]:
        renderer, room = self._renderer, position_limit(self._model.config) - _REPLY_TOKENS
        context = renderer.prompt(prompt.messages, room, prompt.tools).tokens
        replies = {text: renderer.reply(text)[:_REPLY_TOKENS] for text in texts}
        if new := {text: replies[text] for text in texts if self._bare.get(text) is None}:
            bare = self._log_probs(renderer.bare_prompt, new)
            self._bare.update({text: each.sum() for text, each in bare.items()})
        for text, given in self._log_probs(context, replies).items():
            gain = (given.sum() - self._bare[text]) / sqrt(len(given))
            yield {
                "likely": max(given.mean(), -_MOST_NATS),
                "least_likely": max(given.min(), -2 * _MOST_NATS),
                "expected": np.clip(gain, -_MOST_NATS, _MOST_NATS),
            }

    @torch.no_grad()
    def _log_probs(self, prompt: list[int], replies: dict[str, list[int]]) -> dict[str, np.ndarray]:
        """Of each token of each."""
        tokens = list(replies.values())
        if is_int8(self._model):
            found = tuple(map(Int8Cache(self._model, [prompt]).log_probs, tokens))
        else:
            batch = batch_of(self._reader, [prompt] * len(tokens), tokens)
            found = token_log_probs(self._reader, batch).cpu().split(list(map(len, tokens)))
        return {text: each.numpy() for text, each in zip(replies, found, strict=True)}
