"""Better and worse replies to training prompts, found by letting the model answer them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from wellspoken.attributes import words
from wellspoken.attributes.vectors import cosines, load_vectors
from wellspoken.data import Message, Pair
from wellspoken.data.preferences import Preference
from wellspoken.errors import InputError
from wellspoken.evaluation.judge import LocalJudge
from wellspoken.evaluation.judge.asked import AskedJudge
from wellspoken.evaluation.judge.local import learnt_rules
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.reply import Query, Reply
from wellspoken.models.loading import position_limit
from wellspoken.objectives.base import Setup
from wellspoken.terminal import note

# A small model that is pushed toward long replies runs on into nonsense.
_SHORTEST_SHARE, _FEWEST_TOKENS = 0.8, 16
_SAME_WORDS = 0.6  # The share of words in common at which two replies say the same.
_TEMPERATURE, _TOP_K = 0.7, 40
_CLEAR_LEAD = 0.2  # In a score that spans about 1.


class Rivals:
    """The person's reply against the greedy one; with `samples`, the best against the worst."""

    def __init__(self, setup: Setup, samples: int, teacher: AskedJudge | None) -> None:
        self.setup, self.samples, self.teacher = setup, samples, teacher
        self.rules = learnt_rules(setup.conversations)
        lengths = [span.end - span.start for each in setup.examples for span in each.spans]
        self.longest = int(np.quantile(lengths, _SHORTEST_SHARE))

    def worth_asking(self, pairs: Sequence[Pair]) -> list[Query]:
        """The prompts that people answered in words alone, and not at the greatest length."""
        return [
            Query(pair.prompt, Message("assistant", pair.reply))
            for pair in pairs
            if not pair.message.tool_calls
            and len(self.setup.renderer.reply(pair.reply)) <= self.longest
        ]

    def preferences(self, queries: Sequence[Query]) -> list[Preference]:
        greedy = self._answers(queries, Decoding())
        if not self.samples:
            return [_pair(each.as_reference(), each) for each in greedy if self._falls_short(each)]
        seed = int(torch.randint(2**31, ()))
        sampling = Decoding(temperature=_TEMPERATURE, top_k=_TOP_K, seed=seed)
        drawn = iter(self._answers([q for q in queries for _ in range(self.samples)], sampling))
        groups = [[first, *(next(drawn) for _ in range(self.samples))] for first in greedy]
        scores = self._scores([reply for group in groups for reply in group])
        ranked = map(self._best_and_worst, groups, scores.reshape(len(groups), -1))
        return [pair for pair in ranked if pair]

    def _answers(self, queries: Sequence[Query], decoding: Decoding) -> list[Reply]:
        sampler = self.setup.sampler
        limit = min(max(self.longest, _FEWEST_TOKENS), position_limit(sampler.model.config) // 2)
        prompts = [query.prompt for query in queries]
        written = sampler.complete(prompts, replace(decoding, max_new_tokens=limit), show=True)
        return list(map(Reply.of, queries, written))

    def _falls_short(self, reply: Reply) -> bool:
        """Whether the person's is clearly better, and safe to push toward."""
        if reply.reply == reply.reference or self._is_faulty(reply.as_reference()):
            return False
        own, theirs = set(words(reply.reply)), set(words(reply.reference))
        return self._is_faulty(reply) or len(own & theirs) < _SAME_WORDS * len(own | theirs)

    def _is_faulty(self, reply: Reply) -> bool:
        return not reply.reply.strip() or any(self.rules.faults(reply))

    def _scores(self, replies: Sequence[Reply]) -> np.ndarray:
        """Higher is better; NaN where the teacher's answer cannot be read."""
        if self.teacher is None:
            judged = LocalJudge(self.setup.conversations).assess(replies)
            vectors, theirs = load_vectors(self.setup.vectors), [r.reference for r in replies]
            statistics = vectors.gather([pair.reply for pair in self.setup.pairs])
            alike = cosines(vectors, statistics, [r.reply for r in replies], theirs)
            return alike + [each.quality for each in judged]
        ratings = self.teacher.rate(replies)
        unread = ratings.count(None)
        if unread and unread == sum(bool(reply.completion.text.strip()) for reply in replies):
            raise InputError(
                f"The teacher, {self.teacher.model.name}, gave no rating from 1 to 5 that could be "
                "read. Choose a larger model."
            )
        if unread:
            note(f"Replies left out, as the teacher's rating could not be read: {unread:,}")
        return np.array(ratings, dtype=float)

    def _best_and_worst(self, group: Sequence[Reply], scores: np.ndarray) -> Preference | None:
        rated = [(s, reply) for s, reply in zip(scores, group, strict=True) if np.isfinite(s)]
        sound = [(s, reply) for s, reply in rated if not (reply.cut_off or self._is_faulty(reply))]
        if not sound:
            return None
        (high, best), (low, worst) = max(sound, key=_score), min(rated, key=_score)
        return _pair(best, worst) if high - low >= _CLEAR_LEAD else None


def _score(rated: tuple[float, Reply]) -> float:
    return rated[0]


def _pair(better: Reply, worse: Reply) -> Preference:
    messages = better.completion.message, worse.completion.message
    return Preference(better.query.prompt, *messages, bool(worse.cut_off))
