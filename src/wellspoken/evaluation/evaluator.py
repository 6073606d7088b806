"""Scores replies on every metric, with statistics from the training conversations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from wellspoken.attributes import DEFAULT_VECTORS, load_vectors, words
from wellspoken.attributes.text import content_words
from wellspoken.attributes.vectors import cosines
from wellspoken.data.conversation import Conversation
from wellspoken.errors import InputError
from wellspoken.evaluation import agreement
from wellspoken.evaluation.corpus_statistics import CorpusStatistics, CrossFittedStatistics
from wellspoken.evaluation.counts import Measure, mean
from wellspoken.evaluation.ngrams import tokens
from wellspoken.evaluation.overlap import pair_key, pair_keys
from wellspoken.evaluation.repetition import echo, repeats
from wellspoken.evaluation.scored import ScoredReplies, Scores
from wellspoken.evaluation.tool_use import tool_measures
from wellspoken.evaluation.variety import Commonest, Distinct, adjusted_distinct
from wellspoken.generation.reply import Reply, spoken_replies
from wellspoken.terminal import track

if TYPE_CHECKING:
    from wellspoken.personas.character import Character

# Not the encoder behind relatedness, which training sees.
DEFAULT_SIMILARITY_MODEL = "sentence-transformers/all-MiniLM-L12-v2"


class Evaluator:
    """Fit once, then score any number of systems.

    With `tested`, the two halves of `CrossFittedStatistics`, the conversations are not training
    data but the test's own, and no pair counts as seen.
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
            from wellspoken.evaluation.fluency import Fluency  # Imports torch.

            self._fluency = Fluency(fluency_model)
        self._similarity_vectors = load_vectors(similarity_model)
        self._statistics = (
            CrossFittedStatistics(tested, vectors)
            if tested and all(tested)
            else CorpusStatistics(train_conversations, vectors)
        )

        utterances = [
            turn.content for chat in train_conversations for turn in chat.turns if turn.is_spoken
        ]
        self._similarity_statistics = self._similarity_vectors.gather(utterances)
        self._vocabulary_size = len(
            {
                token
                for turn in track(utterances, "Counting tokens", "turns")
                for token in tokens(turn)
            }
        )
        self._seen_pairs = set(
            pair_keys(track(train_conversations, "Indexing pairs", "chats"), with_calls=True)
            if not tested
            else []
        )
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
            "bleu": agreement.bleu(replies),
            "smoothed_bleu": agreement.smoothed_bleu(replies),
            "sacrebleu": agreement.sacrebleu(replies),
            "chrf": agreement.chrf(replies),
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


def score_replies(
    replies: Sequence[Reply],
    train_conversations: Sequence[Conversation],
    vectors: str = DEFAULT_VECTORS,
    similarity_model: str = DEFAULT_SIMILARITY_MODEL,
    fluency_model: str | None = None,
) -> Scores:
    """Every metric, also with the prefixes `unseen_`, `human_` and `human_unseen_`."""
    evaluator = Evaluator(train_conversations, vectors, similarity_model, fluency_model)
    return evaluator.report(evaluator.score(replies))
