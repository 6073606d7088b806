"""Whether a run is better with its memory, tried on validation chats, which also calibrate it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from wellspoken.data import Conversation
from wellspoken.generation.engine import Sampler
from wellspoken.generation.options import Decoding
from wellspoken.generation.queries import distinct_queries
from wellspoken.generation.reply import Query
from wellspoken.memory.store import Memory
from wellspoken.models.backbone import Backbone
from wellspoken.models.distributed import map_across_processes
from wellspoken.rendering.renderer import Renderer
from wellspoken.replying.choice import Choice, Chooser
from wellspoken.replying.confidence import Policy, Weights, weighed
from wellspoken.replying.replier import drafted
from wellspoken.replying.situation import Situation
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import listed, note, track
from wellspoken.training.selection import PLAIN, store_selection

WITH_MEMORY = "the plain model with a memory"
WITH_NOTES = "the model that trained on recalled text, with a memory"

_FEWEST_PROMPTS, _MOST_PROMPTS, _TRAINING_REPLIES_PER_PROMPT = 40, 400, 50
_NEVER = -9.0  # The log-odds of a reply with a serious fault.


class Tried(NamedTuple):
    """One validation prompt. The chances are estimates, which have seen the person's reply."""

    draft_sent: float  # That a reader sends the model's own draft.
    sent: float  # That they send the chosen reply.
    log_odds: float  # Of that, as far as can be told without the person's reply.


class Decision(NamedTuple):
    policy: Policy
    kept: str
    reason: str
    shares: dict[str, float]  # For each way to reply, how many replies would be sent.

    def record(self, folder: RunFolder) -> None:
        if self.policy.uses_memory:
            candidates = {name: {"fit_to_send": share} for name, share in self.shares.items()}
            reason = f"{self.reason}. {self.policy.promise} The round on its own replies is "
            reason += "skipped, as it would push away from the replies that the memory holds"
            store_selection(folder, self.kept, reason, candidates)
        else:
            note(f"The memory is left out: {self.reason}.")
        self.policy.save(folder.policy)


@dataclass
class MemoryTrial:
    memory: Memory
    replies: int  # How many the run trains on.
    valid: Sequence[Conversation]
    backbone: Callable[[Path], Backbone]
    renderer: Renderer
    decoding: Decoding

    @cached_property
    def queries(self) -> list[Query]:
        count = self.replies // _TRAINING_REPLIES_PER_PROMPT
        queries = distinct_queries(self.valid, min(max(count, _FEWEST_PROMPTS), _MOST_PROMPTS))
        return [query for query in queries if query.reference.content.strip()]

    def decide(self, plain: Path, noted: Path | None, threshold: float) -> Decision:
        """Documents can only be read from a memory, so with them it stays in any case."""
        if not self.queries:
            policy = Policy(uses_memory=bool(self.memory.passages), threshold=threshold)
            reason = "no validation chat has a reply in words, so nothing was tried or calibrated"
            return Decision(policy, WITH_MEMORY if policy.uses_memory else PLAIN, reason, {})
        best = before = self._columns(plain, reads_notes=False)
        chances = {PLAIN: before.draft_sent, WITH_MEMORY: before.sent}
        if noted:
            after = self._columns(noted, reads_notes=True)
            gains, chances[WITH_NOTES] = after.sent - before.sent, after.sent
            # It drafts twice, so it has to be clearly better.
            best = after if gains.mean() > gains.std() / len(gains) ** 0.5 else before
        uses_memory = bool(self.memory.passages or best.sent.mean() > before.draft_sent.mean())
        policy = Policy(
            uses_memory=uses_memory, reads_notes=best is not before, threshold=threshold
        )

        shares = {name: float(each.mean()) for name, each in chances.items()}
        figures = listed([f"{share:.0%} for {name}" for name, share in shares.items()])
        reason = (
            f"on {len(self.queries)} validation prompts, the share of replies fit to send is about "
            f"{figures}. These estimates come in part from the signals that chose the replies, and "
            "so favour the memory"
        )
        kept = PLAIN if not uses_memory else WITH_NOTES if policy.reads_notes else WITH_MEMORY
        return Decision(policy.calibrated(best.log_odds, best.sent), kept, reason, shares)

    def _columns(self, weights: Path, reads_notes: bool) -> Any:
        """A `Tried` whose fields are arrays of [prompts]."""
        rows = map_across_processes(partial(self.tried, weights, reads_notes), self.queries)
        return Tried(*np.transpose(rows))

    def tried(self, weights: Path, reads_notes: bool, queries: Sequence[Query]) -> list[Tried]:
        sampler = Sampler(self.backbone(weights).model.eval(), self.renderer)
        chooser, prompts, found = Chooser(self.memory, sampler), [q.prompt for q in queries], []
        drafts = drafted(self.memory, sampler, prompts, self.decoding, reads_notes)
        for query, (situation, own) in zip(
            track(queries, "Replying", "replies"), drafts, strict=True
        ):
            ranked = chooser.ranked(situation, own)
            chosen = chooser.first_safe(situation, ranked)
            # Of the drafts' forms, the longest is the one that the model would give alone.
            longest = sorted((e for e in ranked if e.candidate.is_draft), key=_length)[-1:]
            alone = chooser.first_safe(situation, longest)
            draft_sent, sent = (self._hindsight(situation, each, query) for each in (alone, chosen))
            found.append(Tried(draft_sent, sent, chosen.log_odds if chosen else _NEVER))
        return found

    def _hindsight(self, situation: Situation, choice: Choice | None, query: Query) -> float:
        if choice is None:
            return 0.0
        closeness = situation.closeness(choice.candidate.text, query.reference.content)
        weights = Weights.shipped().hindsight
        return float(expit(weighed(weights, confidence=choice.log_odds, closeness=closeness)))


def _length(choice: Choice) -> int:
    return len(choice.candidate.text)
