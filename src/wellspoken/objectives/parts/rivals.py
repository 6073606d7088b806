"""Better and worse replies to training prompts, found by letting the model answer them."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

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
from wellspoken.objectives.parts.pair_examples import usual_length
from wellspoken.objectives.parts.swaps import swapped
from wellspoken.terminal import note

# Of the drafts without a fault. With more, the model trades one stock phrase for another.
_DRAFTS_REJECTED = 0.15
_SAME_WORDS = 0.6  # The share of words in common at which two replies say the same.
_TEMPERATURE, _TOP_K = 0.7, 40
_CLEAR_LEAD = 0.2  # In a score that spans about 1.


class Rivals:
    """The person's reply against the model's draft, or against a reply from another point.

    With `samples`, the best of the model's own replies against the worst.
    """

    def __init__(self, setup: Setup, samples: int, teacher: AskedJudge | None) -> None:
        self.setup, self.samples, self.teacher = setup, samples, teacher
        self.rules = learnt_rules(setup.conversations)

    def preferences(self, queries: Sequence[Query]) -> list[Preference]:
        drafts, seed = self._answers(queries, Decoding()), int(torch.randint(2**31, ()))
        if self.samples:
            pairs = self._ranked(drafts, seed)
        else:
            random = Random(seed)
            pairs = [self._beside_the_person(draft, random) for draft in drafts]
        found = zip(pairs, drafts, strict=True)
        return [pair._replace(draft=draft.reply or None) for pair, draft in found if pair]

    def _beside_the_person(self, draft: Reply, random: Random) -> Preference | None:
        person = draft.as_reference()
        if self._is_faulty(person):  # Nothing is pushed toward a detail that the context lacks.
            return None
        if self._is_faulty(draft) or (random.random() < _DRAFTS_REJECTED and _differs(draft)):
            return _pair(person, draft)
        other = swapped(draft, self.setup.pairs, random)
        prompt, theirs, _ = draft.query
        return Preference(prompt, theirs, Message("assistant", other)) if other else None

    def _ranked(self, greedy: Sequence[Reply], seed: int) -> list[Preference | None]:
        queries = [each.query for each in greedy]
        sampling = Decoding(temperature=_TEMPERATURE, top_k=_TOP_K, seed=seed)
        drawn = iter(self._answers([q for q in queries for _ in range(self.samples)], sampling))
        groups = [[first, *(next(drawn) for _ in range(self.samples))] for first in greedy]
        scores = self._scores([reply for group in groups for reply in group])
        return list(map(self._best_and_worst, groups, scores.reshape(len(groups), -1)))

    def _answers(self, queries: Sequence[Query], decoding: Decoding) -> list[Reply]:
        sampler = self.setup.sampler
        limit = min(usual_length(self.setup.examples), position_limit(sampler.model.config) // 2)
        prompts = [query.prompt for query in queries]
        written = sampler.complete(prompts, replace(decoding, max_new_tokens=limit), show=True)
        return list(map(Reply.of, queries, written))

    def _is_faulty(self, reply: Reply) -> bool:
        """Being cut off is no fault here, as the limit is ours."""
        faults = (fault for fault in self.rules.faults(reply) if fault.name != "cut_off")
        return not reply.reply.strip() or any(faults)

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


def worth_asking(pairs: Sequence[Pair]) -> list[Query]:
    """The prompts that people answered in words alone."""
    spoken = (pair for pair in pairs if not pair.message.tool_calls)
    return [Query(pair.prompt, Message("assistant", pair.reply)) for pair in spoken]


def _differs(reply: Reply) -> bool:
    own, theirs = set(words(reply.reply)), set(words(reply.reference))
    return len(own & theirs) < _SAME_WORDS * len(own | theirs)


def _score(rated: tuple[float, Reply]) -> float:
    return rated[0]


def _pair(better: Reply, worse: Reply) -> Preference:
    messages = better.completion.message, worse.completion.message
    return Preference(better.query.prompt, *messages, bool(worse.cut_off))
