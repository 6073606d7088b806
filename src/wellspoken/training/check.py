"""A run's check of itself: which checkpoint, at which strength, gives the best replies."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from accelerate import PartialState
from safetensors.torch import load_file, save_file
from torch import Tensor

from wellspoken.atomic import atomic_write, private_folder
from wellspoken.data import Conversation, pairs_of
from wellspoken.evaluation.judge import Assessment, LocalJudge
from wellspoken.evaluation.trial import InCharacter, Judged, Standing, winner
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.queries import distinct_queries
from wellspoken.generation.replies_file import write_replies
from wellspoken.generation.reply import Query, Reply
from wellspoken.generation.sampler import Sampler
from wellspoken.models.backbone import Backbone
from wellspoken.models.renderer import Renderer
from wellspoken.models.sharing import shared_out
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.personas.character import Character

FORMAT_VERSION = 1
PLAIN = "plain fine-tuning"

_FEWEST_PROMPTS, _MOST_PROMPTS, _TRAINING_REPLIES_PER_PROMPT = 40, 400, 20
_FEWEST_FOR_A_VOICE = 120  # One line says little about who speaks.


class Candidate(NamedTuple):
    """The `start`, or else the plain model, moved `strength` times the way to the `result`."""

    stage: str
    result: Path
    strength: float
    start: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.stage} at strength {self.strength:g}"

    def weights(self, plain: Path) -> dict[str, Tensor]:
        weights = load_file(self.result)
        for name, start in load_file(self.start or plain).items():
            if name in weights:
                weights[name] = start.lerp(weights[name], self.strength)
        return weights


@dataclass
class Check:
    folder: RunFolder
    train: Sequence[Conversation]
    valid: Sequence[Conversation]
    renderer: Renderer
    decoding: Decoding
    backbone: Callable[[Path | None], Backbone]
    character: "Character | None" = None

    def best(self, plain: Path, candidates: Sequence[Candidate]) -> Path:
        """The file of the weights to go on with. The decision is stored, so that it resumes."""
        world, kept = PartialState(), self.folder.checkpoints / "kept.weights"
        record = stored_check(self.folder) or self._decide(plain, candidates)
        chosen = next((each for each in candidates if each.name == record["kept"]), None)
        world.wait_for_everyone()
        if world.is_main_process:
            with atomic_write(self.folder.check) as draft:
                draft.write_text(json.dumps(record, indent=2), encoding="utf-8")
            if chosen:
                save_file(chosen.weights(plain), kept)
        world.wait_for_everyone()
        return kept if chosen else plain

    def rehearse(self, candidates: int, prompts: int) -> float:
        """The seconds that the check would take, from so many `prompts`."""
        if not (queries := self._queries()):
            return 0
        started = perf_counter()
        judge, backbone = LocalJudge(self.train), self.backbone(None).to(PartialState().device)
        ready, few = perf_counter(), queries[:prompts]
        self._judged("rehearsal", backbone, few, judge)
        return (
            ready - started + (perf_counter() - ready) * (1 + candidates) * len(queries) / len(few)
        )

    def _queries(self) -> list[Query]:
        count = len(pairs_of(self.train)) // _TRAINING_REPLIES_PER_PROMPT
        fewest = _FEWEST_FOR_A_VOICE if self.character else _FEWEST_PROMPTS
        return distinct_queries(self.valid, min(max(count, fewest), _MOST_PROMPTS))

    def _decide(self, plain: Path, candidates: Sequence[Candidate]) -> dict[str, Any]:
        queries = self._queries()
        standings: dict[str, Standing] = {}
        if candidates and queries:
            judge, backbone = LocalJudge(self.train), self.backbone(plain)
            backbone.to(PartialState().device)
            baseline = self._judged("check-plain", backbone, queries, judge)
            plain_voice = self._voice(baseline)
            for each in candidates:
                weights = {k.removeprefix("backbone."): w for k, w in each.weights(plain).items()}
                backbone.load_state_dict(weights, strict=False)
                own = self._judged(
                    f"check-{each.stage}-{each.strength:g}", backbone, queries, judge
                )
                voice = self._voice(own)
                voices = (voice, plain_voice) if voice and plain_voice else None
                found = Standing.of(own, baseline, judge, voices)
                standings[each.name] = found
                note(f"Check, {each.name}: {_summary(found)}")
        kept = winner(standings)
        return {
            "format_version": FORMAT_VERSION,
            "kept": kept or PLAIN,
            "reason": _reason(kept, standings, len(queries)),
            "candidates": {name: each._asdict() for name, each in standings.items()},
        }

    def _voice(self, judged: Judged) -> InCharacter | None:
        if not (self.character and self._aim):
            return None
        replies = [reply for reply, _ in judged]
        found = self.character.recognition(
            [r.reply for r in replies], [r.messages for r in replies]
        )
        return InCharacter(found.rate / self._aim, found.error / self._aim)

    @cached_property
    def _aim(self) -> float:
        return self.character.aim(self.valid) if self.character else 0

    def _judged(
        self, name: str, backbone: Backbone, queries: Sequence[Query], judge: LocalJudge
    ) -> Judged:
        sampler = Sampler(backbone.model, self.renderer)

        def answer(own: Sequence[Query]) -> list[tuple[Reply, Assessment]]:
            completions = sampler.complete([query.prompt for query in own], self.decoding, True)
            replies = list(map(Reply.of, own, completions))
            return list(zip(replies, judge.assess(replies), strict=True))

        judged = shared_out(answer, queries)
        if PartialState().is_main_process:
            private_folder(self.folder.samples)
            write_replies((reply for reply, _ in judged), self.folder.samples / f"{name}.jsonl")
        return judged


def stored_check(folder: RunFolder) -> dict[str, Any] | None:
    """What the run `kept`, the `reason`, and how its `candidates` stood."""
    return json.loads(folder.check.read_bytes()) if folder.check.exists() else None


def _summary(standing: Standing) -> str:
    counts = f"won {standing.wins}, lost {standing.losses}, tied {standing.ties}"
    if standing.in_character is None:
        return counts
    return f"{counts}; recognised {standing.in_character:.0%} as often as the script"


def _reason(kept: str | None, standings: dict[str, Standing], prompts: int) -> str:
    tried_on = f"on {prompts} validation prompt{'s' * (prompts != 1)}"
    if kept:
        best = standings[kept]
        return (
            f"{tried_on} the built-in judge preferred its reply {best.wins} "
            f"times and plain fine-tuning's {best.losses}, with no clear rise in serious faults"
        )
    if not standings:
        return "it found no better and worse replies to learn from, or none to check with"
    objections = "; ".join(f"{name}: {each.objection}" for name, each in standings.items())
    return f"nothing beat it {tried_on} ({objections})"
