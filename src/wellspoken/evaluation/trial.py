"""Whether a model's replies to validation prompts beat those of plain fine-tuning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import sqrt
from typing import NamedTuple

from wellspoken.data.reading import excerpt
from wellspoken.evaluation.judge import SERIOUS_FAULTS, Assessment, LocalJudge
from wellspoken.evaluation.overlap import wording
from wellspoken.generation.reply import Reply

Judged = Sequence[tuple[Reply, Assessment]]

_ALIKE_SHARE = 0.1  # So many replies may be the same, even where no people's are.
_OUT_OF_CHARACTER = 0.3  # The share of its quality that a reply loses in the wrong voice.


class InCharacter(NamedTuple):
    """How often a model's speakers are recognised, as a share of how often the script's are."""

    share: float
    error: float = 0

    @property
    def fit(self) -> float:
        """1 at the script's own rate, and as much less above it as below."""
        return 1 - _OUT_OF_CHARACTER * min(abs(self.share - 1), 1)

    def overdoes(self, plain: "InCharacter") -> bool:
        return self.share - self.error > max(plain.share, 1)


class Standing(NamedTuple):
    """One model's replies beside the plain model's, in numbers of prompts."""

    wins: int
    losses: int
    ties: int
    faulty: int  # Replies with a serious fault.
    objection: str | None  # Why it may not be kept.
    in_character: float | None = None  # With a persona: its `InCharacter.share`.

    @classmethod
    def of(
        cls,
        own: Judged,
        plain: Judged,
        judge: LocalJudge,
        voices: tuple[InCharacter, InCharacter] | None = None,
    ) -> "Standing":
        """`voices` are its own and the plain model's."""
        fit, plain_fit = (voice.fit for voice in voices) if voices else (1, 1)
        usual = max(_commonest([r.reference for r, _ in own])[1], _ALIKE_SHARE * len(own), 2)
        sides = _discounted(plain, usual, plain_fit), _discounted(own, usual, fit)
        outcomes = Counter(map(judge.prefer, *sides))
        wins, losses, faulty = outcomes[1], outcomes[-1], _faulty(own)
        commonest, alike = _commonest([reply.reply for reply, _ in own])
        allowed = max(usual, _commonest([reply.reply for reply, _ in plain])[1])
        usually_faulty = _faulty(plain)
        has_risen = faulty - usually_faulty > sqrt(faulty + usually_faulty)  # One standard error.
        objections = {
            f"{alike} of its replies are {excerpt(commonest)}": alike > allowed,
            f"{faulty} of its replies have a serious fault, against {usually_faulty}": has_risen,
            "it got more tool calls wrong": _wrong_calls(own) > _wrong_calls(plain),
            "it is a caricature of the speaker": bool(voices and InCharacter.overdoes(*voices)),
            f"it won {wins} and lost {losses}": wins <= losses,
        }
        objection = next((text for text, holds in objections.items() if holds), None)
        share = voices[0].share if voices else None
        return cls(wins, losses, outcomes[0], faulty, objection, share)


def winner(standings: Mapping[str, Standing]) -> str | None:
    """The one with the largest lead, and of equals the first. None if none may be kept."""
    allowed = {name: s.wins - s.losses for name, s in standings.items() if not s.objection}
    return max(allowed, key=allowed.__getitem__, default=None)


def _discounted(judged: Judged, usual: float, fit: float) -> list[Assessment]:
    """A judge reads each reply alone, and so cannot see one that is given to everything."""
    counts = Counter(wording(reply.reply) for reply, _ in judged)
    shares = (fit * min(usual / counts[wording(reply.reply)], 1) for reply, _ in judged)
    return [a._replace(quality=a.quality * s) for (_, a), s in zip(judged, shares, strict=True)]


def _faulty(judged: Judged) -> int:
    return sum(any(f.name in SERIOUS_FAULTS for f in each.faults) for _, each in judged)


def _wrong_calls(judged: Judged) -> int:
    return sum(
        [call["function"] for call in reply.tool_calls]
        != [call["function"] for call in reply.reference_tool_calls]
        for reply, _ in judged
    )


def _commonest(texts: Sequence[str]) -> tuple[str, int]:
    counts = Counter(filter(None, map(wording, texts)))
    text = max(texts, key=lambda each: counts[wording(each)], default="")
    return text, counts[wording(text)]
