"""Which candidate to give, and how likely a reader is to send it."""

from collections.abc import Sequence
from typing import NamedTuple

from wellspoken.data import Message
from wellspoken.generation.engine import Sampler
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.judges.base import SERIOUS_FAULTS
from wellspoken.judges.faults.actions import find_claims
from wellspoken.memory.store import Memory
from wellspoken.replying.candidates import Candidate, candidates
from wellspoken.replying.confidence import Weights, weighed
from wellspoken.replying.signals import Gauge, Likelihoods, Signals
from wellspoken.replying.situation import RELEVANT, Situation

_SHORTLIST = 8


class Choice(NamedTuple):
    candidate: Candidate
    signals: Signals

    def weighed(self, weights: dict[str, float]) -> float:
        return weighed(weights, **self.signals._asdict())

    @property
    def log_odds(self) -> float:
        """That a reader would send it, before the run's calibration."""
        return self.weighed(Weights.shipped().confidence)


class Chooser:
    def __init__(self, memory: Memory, sampler: Sampler) -> None:
        self.memory, self._renderer = memory, sampler.renderer
        self._gauge, self._likelihoods = Gauge(memory), Likelihoods(sampler.model, sampler.renderer)

    def ranked(
        self, situation: Situation, drafts: Sequence[Completion], most_tokens: int | None = None
    ) -> list[Choice]:
        """The best few candidates and the drafts, the best first."""
        offered = [
            each
            for each in candidates(situation, drafts, self._gauge.holding_replies)
            if each.is_draft
            or not most_tokens
            or len(self._renderer.reply(each.text)) <= most_tokens
        ]
        if not offered:
            return []
        weights = Weights.shipped()
        choices = map(Choice, offered, self._gauge.measure(situation, offered))
        by_merit = sorted(choices, key=lambda each: -each.weighed(weights.shortlist))
        few = [
            each
            for place, each in enumerate(by_merit)
            if place < _SHORTLIST or each.candidate.is_draft or each.candidate.relevance > RELEVANT
        ]
        texts = [each.candidate.text for each in few]
        read = self._likelihoods.measure(situation.prompt, texts)
        few = [Choice(c, s._replace(**more)) for (c, s), more in zip(few, read, strict=True)]
        return sorted(few, key=lambda each: -each.weighed(weights.choice))

    def first_safe(self, situation: Situation, ranked: Sequence[Choice]) -> Choice | None:
        return next((each for each in ranked if self._is_safe(situation, each.candidate)), None)

    def _is_safe(self, situation: Situation, candidate: Candidate) -> bool:
        """Its details have their sources by now, but no source shows what was done in this case."""
        query = Query(situation.prompt, Message("assistant", ""))
        reply = Reply.of(query, Completion(Message("assistant", candidate.text)))
        return not any(
            any(find_claims(fault.words)) if fault.name == "invented" else True
            for fault in self.memory.contents.rules.faults(reply)
            if fault.name in SERIOUS_FAULTS - {"leaked"}
        )
