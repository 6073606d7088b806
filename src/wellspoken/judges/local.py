"""A judge that runs on this machine, and needs no reference, labels or key."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from wellspoken.data import Conversation, Exchange
from wellspoken.errors import InputError, unknown
from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Assessment, Fault, Judge
from wellspoken.judges.cache import Arrays, cached, sample_chats
from wellspoken.judges.faults.endings import is_empty
from wellspoken.judges.faults.rules import Rules
from wellspoken.judges.quality import Reading, Signals, word_signals
from wellspoken.metrics.attributes.scorers import Specificity
from wellspoken.terminal import note
from wellspoken.text.vectors import load_vectors

if TYPE_CHECKING:
    from wellspoken.judges.pretrained import PretrainedSignals

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

_MODE_VARIABLE, _MODES = "WELLSPOKEN_JUDGE", ("full", "rules")
_WORDS_FOR_RULES, _WORDS_FOR_MODELS = 1_000_000, 120_000
# How far it overrated the side with rarer words, against a blind reading of validation replies:
# benchmarks/judge/support_trial.py.
_RARE_WORDS_BIAS = 0.18


class LocalJudge(Judge):
    """Gives each reply a quality from 0 to 1, and names its faults.

    It learns from `conversations`, the ones that the model trained on, and caches what it learnt.
    `basis` says in one sentence what it stands on. With WELLSPOKEN_JUDGE=rules, or where its two
    pretrained models cannot be loaded, it goes by its rules alone.

        judge = LocalJudge(read_corpus("train.jsonl").conversations)
        judge.assess([reply])  # [Assessment(quality=0.71, faults=())]
        judge.prefer([old_reply], [new_reply])  # [1]: the new one is better
    """

    def __init__(
        self,
        conversations: Sequence[Conversation] = (),
        *,
        language_model: str = LANGUAGE_MODEL,
        encoder: str = ENCODER,
    ) -> None:
        wants_models = _mode() == "full"
        self._rules = learnt_rules(conversations)
        self._models = _load(language_model, encoder, conversations) if wants_models else None
        self._conversations, self._wants_models = conversations, wants_models

    def assess(self, replies: Sequence[Reply]) -> list[Assessment]:
        """One assessment for each reply, made without its reference or the other replies."""
        return [reading.assessment() for reading in self.read(replies)]

    def bias(self, firsts: Sequence[Reply], seconds: Sequence[Reply]) -> float:
        """It likes rare words more than a reader does, which counts where one side's are rarer."""
        chats = sample_chats(self._conversations, _WORDS_FOR_RULES)
        said = [turn.content for chat in chats for turn in chat.turns if turn.is_spoken]
        vectors = partial(load_vectors, ENCODER)  # This scorer never loads them.
        counts = Specificity.gather(said or [reply.reference for reply in firsts], vectors)
        scorer = Specificity(counts, vectors)
        before, after = (
            list(scorer.score([Exchange((), r.reply) for r in side])) for side in (firsts, seconds)
        )
        gains = np.subtract(after, before)
        is_clear = len(gains) > 1 and abs(gains.mean()) > 2 * gains.std(ddof=1) / len(gains) ** 0.5
        return _RARE_WORDS_BIAS * float(np.sign(gains.mean())) if is_clear else 0.0

    def read(self, replies: Sequence[Reply]) -> list[Reading]:
        """What `assess` weighs: each reply's signals and faults."""
        spoken = [reply for reply in replies if _has_words(reply)]
        signals = iter(self._models.measure(spoken) if self._models else map(word_signals, spoken))
        return [
            self._reading(reply, next(signals)) if _has_words(reply) else _wordless(reply)
            for reply in replies
        ]

    def _reading(self, reply: Reply, signals: Signals) -> Reading:
        faults = list(dict.fromkeys(self._rules.faults(reply)))
        was_addressed = [m.role for m in reply.messages if m.is_spoken][-1:] == ["user"]
        if self._models and was_addressed and not reply.tool_calls and signals.shows_no_link:
            faults.append(Fault("ignores", reply.reply.strip()))
        return Reading(signals, tuple(faults))

    @property
    def basis(self) -> str:
        conversations, wants_models = len(self._conversations), self._wants_models
        learnt = f"learnt from {conversations:,} conversation{'s' * (conversations != 1)}"
        if self._models is None:
            why = "its models could not be loaded" if wants_models else f"{_MODE_VARIABLE}=rules"
            source = learnt if conversations else "learnt from no conversations"
            return (
                f"The judge {source} and used its rules alone ({why}), so it is weaker: it finds "
                "faults, but cannot tell how well a reply fits."
            )
        if not conversations:
            return (
                "The judge learnt from no conversations, so it is weaker: it does not know your "
                "usual replies, standing facts or private details."
            )
        if not self._models.has_learnt:
            return f"The judge {learnt}, too few to show what replies are usual, so it is weaker."
        return f"The judge {learnt}."


def _mode() -> str:
    mode = os.environ.get(_MODE_VARIABLE) or "full"
    if mode not in _MODES:
        raise unknown(f"value of {_MODE_VARIABLE}", mode, _MODES)
    return mode


def learnt_rules(conversations: Sequence[Conversation]) -> Rules:
    if not (chats := sample_chats(conversations, _WORDS_FOR_RULES)):
        return Rules()

    def learn() -> Arrays:
        return {"json": np.frombuffer(Rules.learn(chats).model_dump_json().encode(), np.uint8)}

    return Rules.model_validate_json(cached("rules", chats, learn)["json"].tobytes())


def _load(
    language_model: str, encoder: str, conversations: Sequence[Conversation]
) -> "PretrainedSignals | None":
    from wellspoken.judges.pretrained import PretrainedSignals

    chats = sample_chats(conversations, _WORDS_FOR_MODELS)
    try:
        return PretrainedSignals(language_model, encoder, chats)
    except InputError as error:
        cause = str(error).partition(" Give a ")[0]  # The loader's remedy is for another flag.
        note(
            f"The judge goes on with its rules alone. {cause} Run once with a connection to "
            f"download its models, or set {_MODE_VARIABLE}=rules to skip them."
        )
        return None


def _has_words(reply: Reply) -> bool:
    return bool(reply.reply.strip()) and not is_empty(reply)


def _wordless(reply: Reply) -> Reading:
    """An empty reply, or a bare tool call, of which this judge has no opinion."""
    return Reading(faults=(Fault("empty", reply.reply),)) if is_empty(reply) else Reading()
