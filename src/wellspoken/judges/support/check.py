"""Checks each claim of a reply against its sources: by words, by details and by entailment."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from safetensors import SafetensorError

from wellspoken.data import Conversation, pairs_of
from wellspoken.generation.reply import Reply
from wellspoken.judges.base import Fault
from wellspoken.judges.cache import sample_chats
from wellspoken.judges.faults.assertions import is_question
from wellspoken.judges.faults.base_rates import WORDS_READ, BaseRates
from wellspoken.judges.faults.support import Record, Statement, sources_of
from wellspoken.judges.spelling import standard_spelling
from wellspoken.judges.support.claims import claims_of
from wellspoken.judges.support.passages import Passage, Passages
from wellspoken.terminal import note
from wellspoken.text.words import sentences

if TYPE_CHECKING:
    from wellspoken.judges.support.entailment import Entailment

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"

_WORDS_OF_PAST_REPLIES = 120_000
_MOST_READINGS = 12  # The model reads so many of one reply's claims.

# Chosen on the validation split of benchmarks/judge/grounded.py.
_WORDS, _WORD_PAIRS, _ENTAILMENT = 0.7, 0.1, 0.2  # Their shares of a claim's score.
_KEPT_WITH_A_NEW_DETAIL, _KEPT_IF_CONTRADICTED = 0.6, 0.5
_WORST_CLAIM = 0.2  # Its share of the reply's score. The rest is the mean.
_HEARSAY = 0.5  # What a word from a chat counts for, where knowledge was given.
# Shares of a claim's content words. The model calls unrelated sentences contradictory, so it
# reads only a passage that is near, and is believed only about one that is nearer still.
_NEAR, _NEARER = 0.5, 0.7
_SURE = 0.97


class Checked(NamedTuple):
    """`score` is 1 if the sources bear out all that the reply claims, and 0 if none of it."""

    score: float
    faults: tuple[Fault, ...] = ()


class _Claim(NamedTuple):
    said: Passage
    words: float  # The share of its words that any source has.
    word_pairs: float  # The share of its pairs of words that the nearest passages have.
    new_details: int
    disputed: tuple[str, ...]
    source: str  # The nearest passages, if the model is to read them.
    can_contradict: bool
    entailed: float
    contradicts: bool = False

    @property
    def score(self) -> float:
        score = _WORDS * self.words + _WORD_PAIRS * self.word_pairs + _ENTAILMENT * self.entailed
        kept = _KEPT_WITH_A_NEW_DETAIL**self.new_details * _KEPT_IF_CONTRADICTED**self.contradicts
        return score * kept

    def read_as(self, entailed: float, contradicted: float) -> "_Claim":
        contradicts = self.can_contradict and contradicted > _SURE
        return self._replace(entailed=entailed, contradicts=contradicts)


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
        self._past = _stated([pair.reply for pair in pairs_of(few)])
        self._model = _load() if use_models and language == "en" else None

    @property
    def checks_contradiction(self) -> bool:
        return self._model is not None

    def check(self, replies: Sequence[Reply]) -> list[Checked]:
        """A reply that claims nothing scores 1."""
        claims = [list(self._claims(reply)) for reply in replies]
        if self._model is not None:
            asked = [c for each in claims for c in [c for c in each if c.source][:_MOST_READINGS]]
            pairs = [(standard_spelling(c.source), standard_spelling(c.said.text)) for c in asked]
            chances = self._model.read(pairs).tolist()
            read = {c: c.read_as(*row) for c, row in zip(asked, chances, strict=True)}
            claims = [[read.get(claim, claim) for claim in each] for each in claims]
        return list(map(_checked, claims))

    def _claims(self, reply: Reply) -> Iterator[_Claim]:
        if not (claims := claims_of(reply.reply)):
            return
        messages = sources_of(reply)
        # Only these can be contradicted: a replier may correct the other person, or themselves.
        written = Passages(m.content for m in messages if m.role in ("system", "tool"))
        spoken = _stated([m.content for m in messages if m.role in ("user", "assistant")])
        record, trust = None, _HEARSAY if reply.knowledge else 1.0
        for claim in map(Passage.of, claims):
            on_file = written.nearest(claim, 2)
            is_on_file = claim.content_in(on_file) >= _NEAR
            if self._usual.is_small_talk and not reply.knowledge and not is_on_file:
                continue  # People who chat need no source for their own lives.
            precedent, heard = self._past.nearest(claim, 1), spoken.nearest(claim, 1)
            nearest = (
                on_file if is_on_file else max(on_file, heard, precedent, key=claim.content_in)
            )
            near, word_pairs = claim.content_in(nearest), claim.pairs_in(nearest)
            said = spoken.stems.union(*(each.stems for each in precedent))
            words = fmean(stem in written.stems or trust * (stem in said) for stem in claim.stems)
            is_copied = any(claim.stems == each.stems for each in nearest)
            needs_reading = near >= _NEAR and nearest is not precedent and not is_copied
            record = record or Record(messages)
            statements = [
                each
                for each in record.check(claim.text, self._usual.names)
                if each.detail.kind != "fact"
            ]
            new = [each for each in statements if not self._usual.is_known(each)]
            yield _Claim(
                claim,
                words,
                word_pairs,
                len(new),
                () if self._usual.is_small_talk else self._disputed(new, statements),
                source=" ".join(each.text for each in nearest) if needs_reading else "",
                can_contradict=is_on_file and near >= _NEARER,
                entailed=word_pairs if near >= _NEAR else 0.0,  # Until the model has read it.
            )

    def _disputed(self, new: list[Statement], statements: list[Statement]) -> tuple[str, ...]:
        """What people have given otherwise. "September or October" agrees with their "October"."""
        agreed = {each.detail.kind for each in {*statements} - {*new}}
        at_odds = filter(self._usual.known_facts.disputes, new)
        return tuple(each.detail.words for each in at_odds if each.detail.kind not in agreed)


def _stated(texts: Sequence[str]) -> Passages:
    return Passages(each for text in texts for each in sentences(text) if not is_question(each))


def _checked(claims: Sequence[_Claim]) -> Checked:
    if not claims:
        return Checked(1.0)
    scores = [claim.score for claim in claims]
    mean = fmean(scores, weights=[len(claim.said.stems) for claim in claims])
    faults = [Fault("contradicts", claim.said.text) for claim in claims if claim.contradicts]
    faults += [Fault("invented", words) for claim in claims for words in claim.disputed]
    score = (1 - _WORST_CLAIM) * mean + _WORST_CLAIM * min(scores)
    return Checked(round(score, 4), tuple(dict.fromkeys(faults)))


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
