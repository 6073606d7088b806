"""The replies to choose among: the model's drafts, recalled replies and lines, and answers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import regex

from wellspoken.data import Message
from wellspoken.generation.reply import Completion, Source
from wellspoken.judges.faults.assertions import is_question, stems
from wellspoken.judges.faults.details import dates, figures
from wellspoken.memory.replies import PastReply
from wellspoken.replying.situation import HOLDING, NUDGING, RELEVANT, RESUMING, Situation, sameness
from wellspoken.text.overlap import wording
from wellspoken.text.words import sentences, words

_REPLIES, _LINES, _WORDS_OF_A_LINE = 14, 6, 5
_USUAL_LINE = 0.1  # The weight of the recalled replies that must have a line, for it to stay.
_WORTH_OFFERING = 0.02  # A relevance.
# Cosines from which a line is about the same as an answer that is relevant, or as any other.
_SAME_SUBJECT, _SAME_STATEMENT = 0.55, 0.8
_BLANK = regex.compile(r"\[[a-z -]+\]")


class Candidate(NamedTuple):
    text: str
    source: Source | None = None
    row: int | None = None  # The recalled reply that it was made from.
    relevance: float = 0.0  # That of the answer that it rests on.
    is_draft: bool = False
    cut_off: bool = False

    def with_only(self, lines: Iterable[str]) -> "Candidate":
        return self._replace(text=("\n" if "\n" in self.text else " ").join(lines), cut_off=False)


def candidates(
    situation: Situation, drafts: Sequence[Completion], holding: Sequence[PastReply]
) -> list[Candidate]:
    """Each once, with no detail that it has no source for. `holding` are always on offer."""
    whole = [*(_drafted(situation, each) for each in drafts), *_recalled(situation)]
    answers = [
        Candidate(text, source, relevance=relevance)
        for text, source, relevance in situation.answers
        if relevance > _WORTH_OFFERING
    ]
    others = [
        *whole,
        *(_trimmed(situation, each) for each in whole),
        *(_before_a_pause(situation, each) for each in whole),
        *_usual_lines(situation),
        *(Candidate(text, Source("reply", chat, text)) for text, chat, _ in holding),
    ]
    current = (each for each in others if not _is_outdated(situation, each))
    checked = filter(None, (_checked(situation, each) for each in current))
    distinct: dict[str, Candidate] = {}
    for each in _for_the_day_asked(situation, [*answers, *checked]):
        if wording(each.text) in distinct:
            continue
        settled = _settled(situation, each)
        if words(_BLANK.sub("", settled.text)):
            distinct.setdefault(wording(settled.text), settled)
    return list(distinct.values())


def _drafted(situation: Situation, draft: Completion) -> Candidate:
    """It cites a past reply that says the same, if there is one."""
    text = situation.memory.blanks.without_placeholders(draft.message.content)
    cosines = situation.reply_vectors @ situation.meaning(text)
    source = situation.source(int(cosines.argmax())) if sameness(cosines.max()) > 0.5 else None
    return Candidate(text, source, is_draft=True, cut_off=bool(draft.cut_off))


def _settled(situation: Situation, candidate: Candidate) -> Candidate:
    cited = [Message("system", candidate.source.text)] if candidate.source else []
    text = situation.memory.blanks.settled(candidate.text, cited, situation.messages)
    return candidate._replace(text=text)


def _recalled(situation: Situation) -> Iterator[Candidate]:
    rows: dict[str, int] = {}
    for row, each in enumerate(situation.recall.replies):
        rows.setdefault(wording(each.text), row)
    for row in list(rows.values())[:_REPLIES]:
        yield Candidate(situation.recall.replies[row].text, situation.source(row), row)


def _usual_lines(situation: Situation) -> Iterator[Candidate]:
    """The lines that most of the recalled replies have, each in one of its wordings."""
    vectors, chosen = situation.line_vectors, list[int]()
    for place in np.argsort(-situation.usualness(vectors, None), kind="stable"):
        row, line = situation.lines[place]
        is_new = (sameness(vectors[chosen] @ vectors[place]) < 1).all()
        if is_new and len(chosen) < _LINES and len(words(line)) >= _WORDS_OF_A_LINE:
            chosen.append(place)
            yield Candidate(line, situation.source(row), row)


def _trimmed(situation: Situation, candidate: Candidate) -> Candidate:
    """Without the lines that are about another case, said already, or unfinished."""
    lines = sentences(candidate.text)
    vectors = situation.vectors(lines)
    stays = situation.usualness(vectors, candidate.row) > _USUAL_LINE
    stays &= situation.said_already(vectors) < 0.8
    stays[-1:] &= not candidate.cut_off
    return candidate.with_only(compress(lines, stays))


def _before_a_pause(situation: Situation, candidate: Candidate) -> Candidate:
    """A turn may be several messages, between which its writer looked something up or waited."""
    lines = sentences(candidate.text)
    vectors = situation.vectors(lines)
    follows_one = situation.does(RESUMING + NUDGING, vectors) == 1
    starts_one = (situation.does(HOLDING, vectors) == 1) | np.array(
        [*map(is_question, lines)], bool
    )
    pauses = np.flatnonzero(follows_one[1:] | starts_one[:-1])
    return candidate.with_only(lines[: pauses[0] + 1]) if len(pauses) else candidate


def _for_the_day_asked(situation: Situation, offered: list[Candidate]) -> list[Candidate]:
    """To an encoder, Sunday's hours answer a question about Saturday as well as Saturday's do."""
    asked = dates(" ".join(situation.unanswered))
    if not any(asked & dates(each.text) for each in situation.answers):
        return offered
    return [each for each in offered if not (named := dates(each.text)) or named & asked]


def _is_outdated(situation: Situation, candidate: Candidate) -> bool:
    """Whether it has a figure that the documents do not, on a subject for which they give any."""
    if not (passages := situation.memory.passages):
        return False
    given = figures(" ".join(situation.unanswered))
    for line in sentences(candidate.text):
        if stated := figures(line) - given:
            on_file = figures(" ".join(passages.on_the_subject_of(situation.meaning(line))))
            if on_file and stated - on_file:
                return True
    return False


def _checked(situation: Situation, candidate: Candidate) -> Candidate | None:
    """What speaks of the same as an answer must keep to that one's words, and then cites it.

    Past replies and weights go out of date, and a changed fact may differ in any one word.
    Where there are answers to cite, no statement is given to a question without some source.
    """
    stated = [line for line in sentences(candidate.text) if not is_question(line)]
    if not (stated and situation.answers):
        return candidate
    cosines = situation.vectors(stated) @ situation.vectors([a.text for a in situation.answers]).T
    limits = [
        _SAME_SUBJECT if a.relevance > RELEVANT else _SAME_STATEMENT for a in situation.answers
    ]
    for line, margins in zip(stated, cosines - limits, strict=True):
        if margins.max() > 0:
            text, source, relevance = situation.answers[int(margins.argmax())]
            if stems(line) - stems(" ".join([text, *situation.unanswered])):
                return None
            candidate = candidate._replace(source=source, relevance=relevance)
    return None if situation.has_question and not candidate.source else candidate
