"""Checks each claim of a reply against its sources: by words, by details and by entailment."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from safetensors import SafetensorError

from wellspoken.data import Conversation, pairs_of
from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Fault
from wellspoken.judges.cache import sample_chats
from wellspoken.judges.faults.base_rates import WORDS_READ, BaseRates
from wellspoken.judges.faults.support import Record, Statement, sources_of
from wellspoken.judges.spelling import standard_spelling
from wellspoken.judges.support.claims import claims_of
from wellspoken.judges.support.passages import Passage, Passages
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.judges.support.entailment import Entailment

ENTAILMENT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

_WORDS_OF_PAST_REPLIES = 120_000
_MOST_READINGS = 12  # Of one reply's claims, by the model.
_NEAR = 0.5  # The share of a claim's content words that makes a passage worth reading.
_SURE = 0.9


class Checked(NamedTuple):
    """`score` is 1 if the sources bear out all that the reply claims, and 0 if none of it."""

    score: float
    faults: tuple[Fault, ...] = ()


class _Claim(NamedTuple):
    said: Passage
    words: float
    content: float
    pairs: float
    new_details: int
    disputed: tuple[str, ...]
    source: str  # The nearest passages, if they are worth reading.
    near: float
    is_binding: bool  # The source is no speaker's word, so that to differ is to be wrong.
    entailed: float = 0.0
    contradicted: float = 0.0


class Support:
    """Checks replies against their conversation, system text, tool results and knowledge.

    What people replied in `conversations` is a source too. Entailment is read in English only.
    """

    def __init__(
        self, conversations: Sequence[Conversation], language: str, use_models: bool
    ) -> None:
        chats = sample_chats(conversations, WORDS_READ)
        usual = BaseRates.learn(chats) if chats else BaseRates()
        self._usual = usual.model_copy(update={"is_german": language == "de"})
        few = [] if usual.is_small_talk else sample_chats(conversations, _WORDS_OF_PAST_REPLIES)
        self._past = Passages(pair.reply for pair in pairs_of(few))
        self._model = _load() if use_models and language == "en" else None

    @property
    def checks_contradiction(self) -> bool:
        return self._model is not None

    def check(self, replies: Sequence[Reply]) -> list[Checked]:
        return list(map(_verdict, self._read(replies)))

    def _read(self, replies: Sequence[Reply]) -> list[list[_Claim]]:
        claims = [list(self._claims(reply)) for reply in replies]
        if self._model is None:
            return claims
        asked = [c for each in claims for c in [c for c in each if c.source][:_MOST_READINGS]]
        pairs = [(standard_spelling(c.source), standard_spelling(c.said.text)) for c in asked]
        read = dict(zip(asked, self._model.read(pairs).tolist(), strict=True))
        return [[_Claim(*c[:-2], *read.get(c, ())) for c in each] for each in claims]

    def _claims(self, reply: Reply) -> Iterator[_Claim]:
        if not (claims := claims_of(reply.reply)):
            return
        messages = sources_of(reply)
        record = Record(messages)
        binding = Passages(m.content for m in messages if m.role in ("system", "tool"))
        spoken = Passages(m.content for m in messages if m.role in ("user", "assistant"))
        held, heard = _Wording(binding), _Wording(spoken)
        for claim in map(Passage.of, claims):
            nearest = binding.nearest(claim, 2)
            near = _share(claim, nearest)
            # People who chat tell of their own lives, for which they need no source.
            if self._usual.is_small_talk and not reply.knowledge and near < _NEAR:
                continue
            precedent = _Wording(self._past.nearest(claim, 1))
            trust = 0.5 if reply.knowledge else 1.0
            shares = np.maximum.reduce(
                [held.of(claim), trust * heard.of(claim), trust * precedent.of(claim)]
            ).mean(axis=1)
            statements = list(record.check(claim.text, self._usual.names))
            new = [s for s in statements if s.detail.kind != "fact" and not self._usual.is_known(s)]
            is_binding = near >= _NEAR
            if not is_binding:
                nearest = spoken.nearest(claim, 1)
                near = _share(claim, nearest)
            source = " ".join(each.text for each in nearest) if near >= _NEAR else ""
            disputed = tuple(self._disputed(new, statements))
            yield _Claim(claim, *shares, len(new), disputed, source, near, is_binding)

    def _disputed(self, new: list[Statement], statements: list[Statement]) -> Iterator[str]:
        """ "September or October" is not at odds with people who said October."""
        agreed = {each.detail.kind for each in statements if each not in new}
        for each in () if self._usual.is_small_talk else new:
            if each.detail.kind not in agreed and self._usual.known_facts.disputes(each):
                yield each.detail.words


class _Wording:
    def __init__(self, passages) -> None:
        self.stems = {s for p in passages for s in p.stems}
        self.pairs = {s for p in passages for s in pairwise(p.stems)}

    def of(self, claim: Passage) -> np.ndarray:
        w = [s in self.stems for s in claim.stems] or [False]
        c = [s in self.stems for s in claim.content] or w
        p = [s in self.pairs for s in pairwise(claim.stems)] or w
        return np.array([[np.mean(w)], [np.mean(c)], [np.mean(p)]])


def _share(claim: Passage, passages: Sequence[Passage]) -> float:
    held = frozenset().union(*(passage.content for passage in passages))
    return len(claim.content & held) / max(len(claim.content), 2)


def _verdict(claims: Sequence[_Claim]) -> Checked:
    if not claims:
        return Checked(1.0)
    wrong = [c.contradicted * c.is_binding for c in claims]
    scores = [
        (c.words + c.content + c.pairs) / 3 * 0.8**c.new_details * (1 - w)
        for c, w in zip(claims, wrong)
    ]
    faults = [Fault("invented", words) for claim in claims for words in claim.disputed]
    faults += [Fault("contradicts", c.said.text) for c, w in zip(claims, wrong) if w > _SURE]
    score = np.average(scores, weights=[len(claim.said.stems) + 1 for claim in claims])
    return Checked(round(float(score), 4), tuple(faults))


def _load() -> "Entailment | None":
    from wellspoken.judges.support.entailment import Entailment

    try:
        return Entailment(ENTAILMENT_MODEL)
    except (OSError, ValueError, SafetensorError):
        note(
            f"The judge cannot load {ENTAILMENT_MODEL}, so it does not check whether a reply "
            "contradicts its source. Run once with a connection to download it."
        )
        return None
