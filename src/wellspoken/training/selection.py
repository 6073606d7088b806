"""Model selection: whether any candidate's replies are better than the plain model's."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from accelerate import PartialState
from safetensors.torch import load_file, save_file
from torch import Tensor

from wellspoken.atomic import atomic_write, private_folder
from wellspoken.data import pairs_of
from wellspoken.generation.engine import Sampler
from wellspoken.generation.options import Decoding
from wellspoken.generation.queries import distinct_queries
from wellspoken.generation.replies_file import write_replies
from wellspoken.generation.reply import Query, Reply
from wellspoken.judges.base import Assessment, Judge
from wellspoken.judges.explanation import in_words
from wellspoken.judges.in_character import InCharacterJudge, voice_fit
from wellspoken.judges.local import LocalJudge
from wellspoken.judges.verdict import Judged, Verdict
from wellspoken.models.backbone import Backbone
from wellspoken.models.distributed import map_across_processes
from wellspoken.rendering.renderer import Renderer
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import note
from wellspoken.training.preparation import PreparedData

FORMAT_VERSION = 1  # Of `check.json`.
PLAIN = "plain fine-tuning"

_FEWEST_PROMPTS, _MOST_PROMPTS, _TRAINING_REPLIES_PER_PROMPT = 40, 400, 20
_FEWEST_FOR_A_VOICE = 120  # One line says little about who speaks.


class Candidate(NamedTuple):
    """The weights of `start`, moved `strength` times the way to those of `result`."""

    stage: str
    start: Path
    result: Path
    strength: float

    @property
    def name(self) -> str:
        return f"{self.stage} at strength {self.strength:g}"

    def weights(self) -> dict[str, Tensor]:
        weights = load_file(self.result)
        for name, start in load_file(self.start).items():
            if name in weights:
                weights[name] = start.lerp(weights[name], self.strength)
        return weights


class Standing(NamedTuple):
    """A candidate's replies beside the plain model's, in numbers of prompts."""

    wins: int
    losses: int
    ties: int
    faulty: int  # Replies with a serious fault.
    objection: str | None  # Why it may not be kept.
    in_character: float | None  # With a persona: see `InCharacterJudge.share`.

    @property
    def score(self) -> float:
        """Wins less losses, times the voice's fit: any strength beats a weak plain model."""
        fit = 1 if self.in_character is None else voice_fit(self.in_character)
        return fit * (self.wins - self.losses)


@dataclass
class ModelSelection:
    folder: RunFolder
    data: PreparedData
    renderer: Renderer
    decoding: Decoding
    backbone: Callable[[Path | None], Backbone]

    def best(self, plain: Path, candidates: Sequence[Candidate]) -> Path:
        """The file of the weights to go on with. The decision is stored, so that it resumes."""
        world, kept = PartialState(), self.folder.checkpoints / "kept.weights"
        record = stored_selection(self.folder) or self._decide(plain, candidates)
        chosen = next((each for each in candidates if each.name == record["kept"]), None)
        world.wait_for_everyone()
        if world.is_main_process:
            store_selection(self.folder, record["kept"], record["reason"], record["candidates"])
            if chosen:
                save_file(chosen.weights(), kept)
        world.wait_for_everyone()
        return kept if chosen else plain

    @cached_property
    def queries(self) -> list[Query]:
        count = len(pairs_of(self.data.train.conversations)) // _TRAINING_REPLIES_PER_PROMPT
        fewest = _FEWEST_FOR_A_VOICE if self.data.character else _FEWEST_PROMPTS
        most = min(max(count, fewest), _MOST_PROMPTS)
        return distinct_queries(self.data.valid.conversations, most)

    @cached_property
    def judge(self) -> Judge:
        return LocalJudge(self.data.train.conversations)

    def replies(self, name: str, backbone: Backbone, queries: Sequence[Query]) -> Judged:
        """The model's replies with the judge's assessments. They are stored under `name`."""
        sampler = Sampler(backbone.to(PartialState().device).model, self.renderer)

        def answer(own: Sequence[Query]) -> list[tuple[Reply, Assessment]]:
            completions = sampler.complete([query.prompt for query in own], self.decoding, True)
            replies = list(map(Reply.of, own, completions))
            return list(zip(replies, self.judge.assess(replies), strict=True))

        judged = map_across_processes(answer, queries)
        if PartialState().is_main_process:
            file = private_folder(self.folder.samples) / f"{name}.jsonl"
            write_replies((reply for reply, _ in judged), file)
        return judged

    def _decide(self, plain: Path, candidates: Sequence[Candidate]) -> dict[str, Any]:
        standings: dict[str, Standing] = {}
        if candidates and self.queries:
            backbone = self.backbone(plain)
            baseline = self.replies("check-plain", backbone, self.queries)
            for each in candidates:
                weights = {k.removeprefix("backbone."): w for k, w in each.weights().items()}
                backbone.load_state_dict(weights, strict=False)
                own = self.replies(f"check-{each.stage}-{each.strength:g}", backbone, self.queries)
                standings[each.name] = standing(self.judge, baseline, own, self._in_character)
                note(f"Check, {each.name}: {_summary(standings[each.name])}")
        scores = {name: each.score for name, each in standings.items() if not each.objection}
        kept = max(scores, key=scores.__getitem__, default=None)
        return {
            "kept": kept or PLAIN,
            "reason": _reason(kept, standings, len(self.queries)),
            "candidates": {name: each._asdict() for name, each in standings.items()},
        }

    @cached_property
    def _in_character(self) -> InCharacterJudge | None:
        character = self.data.character
        aim = character.aim(self.data.valid.conversations) if character else 0
        return InCharacterJudge(self.judge, character, aim) if character and aim else None


def standing(
    judge: Judge, plain: Judged, own: Judged, in_character: InCharacterJudge | None = None
) -> Standing:
    """A candidate may be kept only if `compare` would call it better."""
    verdict = Verdict.of(in_character or judge, plain, own)
    objection = None if verdict.outcome == "better" else in_words(verdict)["text"].rstrip(".")
    before, after = ([reply for reply, _ in side] for side in (plain, own))
    if in_character and in_character.is_caricature(before, after):
        objection = "It is a caricature of the speaker"
    faulty = sum(each.has_serious_fault for _, each in own)
    rate, share = verdict.win_rate, in_character.share(after) if in_character else None
    return Standing(rate.wins, rate.losses, rate.ties, faulty, objection, share)


def store_selection(folder: RunFolder, kept: str, reason: str, candidates: dict[str, Any]) -> None:
    record = {"kept": kept, "reason": reason, "candidates": candidates}
    with atomic_write(folder.check) as draft:
        draft.write_text(
            json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2), "utf-8"
        )


def stored_selection(folder: RunFolder) -> dict[str, Any] | None:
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
    name, nearest = max(standings.items(), key=lambda each: each[1].score)
    return f"nothing was clearly better {tried_on}. The nearest was {name}: {nearest.objection}"
