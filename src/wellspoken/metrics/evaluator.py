"""Scores replies on every metric, with statistics from the training conversations."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from wellspoken.choices import DEFAULT_SIMILARITY_MODEL, DEFAULT_VECTORS
from wellspoken.data import Exchange
from wellspoken.data.conversation import Conversation, spoken
from wellspoken.errors import InputError
from wellspoken.generation.reply import Reply, spoken_replies
from wellspoken.metrics import reference
from wellspoken.metrics.attributes.bins import Scorers
from wellspoken.metrics.counts import Measure, mean
from wellspoken.metrics.diversity import (
    Commonest,
    Distinct,
    Entropy,
    adjusted_distinct,
    echo,
    repeats,
)
from wellspoken.metrics.tool_use import tool_measures
from wellspoken.terminal import track
from wellspoken.text.ngrams import tokens
from wellspoken.text.overlap import pair_key, pair_keys
from wellspoken.text.vectors import cosines, load_vectors
from wellspoken.text.words import content_words, words

if TYPE_CHECKING:
    from wellspoken.personas.character import Character

# None marks a score that does not exist, such as any score over no replies.
Scores = dict[str, float | None]


@dataclass(frozen=True)
class ScoredReplies:
    """`seen` is True where the last turn and the reference occur together in training.

    `replies` are those whose reference is spoken. `tool_use` has all of them, if tools take part.
    """

    replies: tuple[Reply, ...]
    seen: np.ndarray
    measures: dict[str, Measure]
    tool_use: "ScoredReplies | None" = None

    def scores(self, *, unseen: bool = False) -> Scores:
        """The number of replies and every metric, over all replies or only the `unseen` ones."""
        rows = self.rows(unseen=unseen)
        scores: Scores = {"replies": len(rows)} | dict.fromkeys(self.measures)
        for name, measure in self.measures.items():
            if len(rows) and isfinite(score := measure.counts_over(rows).score):
                scores[name] = score
        calls = self.tool_use.scores(unseen=unseen) if self.tool_use else {}
        return scores | {name: score for name, score in calls.items() if name not in scores}

    def per_reply(self, metric: str) -> np.ndarray:
        """Each reply's score if it stood alone. Only metrics that are means average to `scores`."""
        measure = self.measures[metric]
        return np.array([measure.counts_over(row).score for row in self.rows()[:, None]])

    def rows(self, *, unseen: bool = False) -> np.ndarray:
        return np.flatnonzero(~self.seen) if unseen else np.arange(len(self.replies))

    @property
    def prompts(self) -> list[tuple[tuple[str, ...], str]]:
        """Each reply's context and reference."""
        return [(tuple(reply.context), reply.reference) for reply in self.replies]


class Evaluator:
    """Fit once, then score any number of systems.

    With `tested`, the two halves of `CrossFittedStatistics`, the conversations are not training
    data but the test's own, and no pair counts as seen. `similarity_model` should not be the
    encoder of `vectors`, which is behind relatedness and which training may see.
    """

    def __init__(
        self,
        train_conversations: Sequence[Conversation],
        vectors: str = DEFAULT_VECTORS,
        similarity_model: str = DEFAULT_SIMILARITY_MODEL,
        fluency_model: str | None = None,
        *,
        tested: Sequence[Sequence[Conversation]] = (),
        character: "Character | None" = None,
    ) -> None:
        self._character = character
        self._fluency = None
        if fluency_model is not None:
            from wellspoken.metrics.fluency import Fluency  # Imports torch.

            self._fluency = Fluency(fluency_model)
        self._similarity_vectors = load_vectors(similarity_model)
        self._statistics = (
            CrossFittedStatistics(tested, vectors)
            if tested and all(tested)
            else CorpusStatistics(train_conversations, vectors)
        )

        utterances = [text for each in train_conversations for text in spoken(each.turns)]
        self._similarity_statistics = self._similarity_vectors.gather(utterances)
        turns = track(utterances, "Counting tokens", "turns")
        self._vocabulary_size = len({token for turn in turns for token in tokens(turn)})
        trained_on = [] if tested else track(train_conversations, "Indexing pairs", "chats")
        self._seen_pairs = set(pair_keys(trained_on, with_calls=True))
        self._last_human: ScoredReplies | None = None

    def score(self, replies: Sequence[Reply]) -> ScoredReplies:
        """Measure a system's replies."""
        if not replies:
            raise InputError("There are no replies to score. Give at least one.")
        calls = tool_measures(replies)
        tool_use = ScoredReplies(tuple(replies), self._seen(replies), calls) if calls else None
        replies = spoken_replies(replies)
        if not replies:
            return ScoredReplies((), self._seen(()), {}, tool_use)
        texts, references = [r.reply for r in replies], [r.reference for r in replies]
        similarities = cosines(
            self._similarity_vectors, self._similarity_statistics, texts, references
        )
        with_reference: dict[str, Measure] = {
            "bleu": reference.bleu(replies),
            "smoothed_bleu": reference.smoothed_bleu(replies),
            "sacrebleu": reference.sacrebleu(replies),
            "chrf": reference.chrf(replies),
            "similarity": mean(similarities),
        }
        measures = with_reference | self._without_reference(replies)
        return ScoredReplies(tuple(replies), self._seen(replies), measures, tool_use)

    def score_human(self, replies: Sequence[Reply]) -> ScoredReplies:
        """Measure the references, except on metrics that would compare them with themselves."""
        human = tuple(reply.as_reference() for reply in spoken_replies(replies))
        if self._last_human is None or self._last_human.replies != human:
            measures = self._without_reference(human) if human else {}
            self._last_human = ScoredReplies(human, self._seen(human), measures)
        return self._last_human

    def report(self, system: ScoredReplies) -> Scores:
        """One flat object: the system and the humans, on all replies and on the unseen ones."""
        human = self.score_human(system.replies)
        parts = {
            "": system.scores(),
            "unseen_": system.scores(unseen=True),
            "human_": human.scores(),
            "human_unseen_": human.scores(unseen=True),
        }
        return {
            prefix + name: score for prefix, part in parts.items() for name, score in part.items()
        }

    def _without_reference(self, replies: Sequence[Reply]) -> dict[str, Measure]:
        texts = [reply.reply for reply in replies]
        against_corpus = self._statistics.score(replies)
        measures: dict[str, Measure] = {
            "dist_1": Distinct(texts, 1),
            "dist_2": Distinct(texts, 2),
            "adjusted_distinct": adjusted_distinct(texts, self._vocabulary_size),
            "length": mean(len(words(text)) for text in texts),
            "commonest": Commonest(texts),
            **dict(zip(self._statistics.names, map(mean, against_corpus.T), strict=True)),
            "repeats": repeats(replies),
            "echo": echo(replies, words),
            "content_echo": echo(replies, content_words),
        }
        if self._character:
            recognised = self._character.is_recognised(texts, [r.messages for r in replies])
            measures["in_character"] = mean(recognised, scale=100)
        if self._fluency:
            measures["perplexity"] = self._fluency.measure(texts)
        return measures

    def _seen(self, replies: Sequence[Reply]) -> np.ndarray:
        return np.array(
            [pair_key(r.context, r.query.reference) in self._seen_pairs for r in replies], bool
        )


class CorpusStatistics:
    """The metrics that measure a reply against a corpus: entropies and the attributes."""

    def __init__(self, conversations: Sequence[Conversation], vectors: str) -> None:
        utterances = [text for each in conversations for text in spoken(each.turns)]
        self._scorers = Scorers.fit(conversations, None, vectors)
        self._entropies = [Entropy(utterances, order) for order in (1, 2)]
        self.names = ["ent_1", "ent_2", *self._scorers.names]

    def score(self, replies: Sequence[Reply]) -> np.ndarray:
        """[replies, names]."""
        bits = [[entropy.bits(reply.reply) for reply in replies] for entropy in self._entropies]
        attributes = self._scorers.score([Exchange(r.context, r.reply) for r in replies])
        return np.column_stack([*bits, attributes])


class CrossFittedStatistics:
    """For test conversations as their own corpus: each half is measured against the other.

    Otherwise a reply that resembles the person's would find its own words in the corpus.
    `halves` holds the conversations whose `Reply.conversation` is even, then the odd ones.
    """

    def __init__(self, halves: Sequence[Sequence[Conversation]], vectors: str) -> None:
        self._halves = [CorpusStatistics(half, vectors) for half in halves]
        self.names = self._halves[0].names

    def score(self, replies: Sequence[Reply]) -> np.ndarray:
        """[replies, names]."""
        scores = np.zeros((len(replies), len(self.names)))
        for parity, statistics in enumerate(self._halves):
            rows = [n for n, each in enumerate(replies) if (each.conversation or 0) % 2 != parity]
            scores[rows] = statistics.score([replies[row] for row in rows])
        return scores
