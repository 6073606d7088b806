"""Transcripts: `Speaker: text` on each line, and a blank line between conversations."""

import re
from collections.abc import Container, Iterator, Sequence
from math import inf
from typing import NamedTuple

from wellspoken.data.apps.times import DATE, TIME
from wellspoken.data.conversation import Conversation
from wellspoken.data.files.text import Line
from wellspoken.data.formats.marks import names_a_note
from wellspoken.data.names import COLOUR_CODE, plain_name
from wellspoken.data.reading import Reading, TextFormat, excerpt
from wellspoken.data.speakers import Said, conversations_of

_TURN = re.compile(
    rf"""(?P<time>\[\d[^]]{{0,30}}\]\ *|(?:{DATE},?[\ T])?{TIME}\s+(?:-\ )?)?
    (?P<bold>\*\*)?
    (?P<speaker>[^\s:：[(*#"-][^\t:：()*!?"]{{0,39}}?)\ *
    (?:\((?P<manner>[^()]{{1,60}})\)\ *)?
    (?(bold)(?:\*\*:|:\*\*)|(?::(?!//)|：))
    (?P<text>.*)""",
    re.VERBOSE,
)
_BRACKETED = re.compile(r"[(\[][^\d)\]]{1,30}[)\]]")
_BREAK = re.compile(r"#+ .*|[-=*_]{3}(.*[-=*_])?")
_STAGE_DIRECTION = re.compile(r"\[[^]]*\]|\([^)]*\)")
_CAPITALISED = r"[^\W\d_a-z][^\s,]*"
_SURNAME_FIRST = re.compile(rf"{_CAPITALISED}(?: {_CAPITALISED})?,(?: {_CAPITALISED}){{1,2}}")
_MOST_WORDS_IN_NAME = 4


class _Spoken(NamedTuple):
    blank_lines_before: float
    place: str
    speaker: str
    lines: list[str]


def _turn(text: str, known: Container[str] = ()) -> re.Match[str] | None:
    """`Ben:2 of them` and `at 9:30` look alike, so that takes a speaker who is `known`."""
    match = _TURN.match(_uncoloured(text))
    if not match or len((speaker := plain_name(match["speaker"])).split()) > _MOST_WORDS_IN_NAME:
        return None
    if "," in speaker and not _SURNAME_FIRST.fullmatch(speaker):
        return None
    is_unspaced = match["text"][:1].isdigit() and match.string[match.start("text") - 1] == ":"
    is_name = speaker in known or (speaker.isalpha() and speaker.istitle())
    return match if is_name or not is_unspaced else None


def _note_label(text: str, known: Container[str]) -> str | None:
    """The mark in `Ana (internal): text` or `[Private note] Ana: text`."""
    if opening := _BRACKETED.match(text):
        return opening[0] if names_a_note(opening[0]) else None
    match = _turn(text, known) if "(" in text else None
    label = f"({match['manner']})" if match and match["manner"] else ""
    return label if names_a_note(label) else None


def _uncoloured(text: str) -> str:
    """A terminal's log colours the name. What was said stays as it is."""
    head, colon, said = text.partition(":")
    if "\x1b" not in head:
        return text
    ending = COLOUR_CODE.match(said)
    return COLOUR_CODE.sub("", head) + colon + said[ending.end() if ending else 0 :]


def _matches(head: Sequence[str]) -> bool:
    unindented = [text for text in head if not text[0].isspace()]
    turns = sum(_turn(text) is not None for text in unindented)
    return turns >= max(2, len(unindented) / 3)


def _read(lines: Iterator[Line], reading: Reading) -> Iterator[Conversation]:
    spoken = _spoken(lines, reading)
    # A double-spaced transcript has blank lines between all turns, and more between conversations.
    spacing = min((turn.blank_lines_before for turn in spoken), default=0)
    if 0 < spacing < inf:
        reading.remark("Blank lines stand between all turns, so only wider gaps end conversations.")
    scenes: list[list[Said]] = []
    for gap, place, speaker, texts in spoken:
        if gap > spacing or gap == inf:
            scenes.append([])
        scenes[-1].append(Said(place, speaker, "\n".join(texts)))
    return conversations_of(scenes, reading)


def _spoken(lines: Iterator[Line], reading: Reading) -> list[_Spoken]:
    spoken: list[_Spoken] = []
    gap = inf
    directions: list[str] = []
    whole = list(lines)
    known = {plain_name(match["speaker"]) for line in whole if (match := _turn(line.text))}
    for line in whole:
        text = line.text.rstrip()
        if not text:
            gap += 1
        elif label := _note_label(text, known):
            spoken.append(_Spoken(gap, line.place, label, []))  # Left out later, with its lines.
            gap = 0
        elif match := _turn(text, known):
            if match["manner"] and reading.as_script:
                directions.append(f"({match['manner']})")
            elif match["time"] or match["manner"]:
                reading.notes["times and remarks beside a speaker's name, skipped"] += 1
            spoken.append(_Spoken(gap, line.place, match["speaker"], [*directions, match["text"]]))
            gap, directions = 0, []
        elif _BREAK.fullmatch(text):
            reading.notes["headings, skipped"] += any(map(str.isalnum, text))
            gap = inf
        elif _STAGE_DIRECTION.fullmatch(text):
            if reading.as_script:
                (directions if gap else spoken[-1].lines).append(text)
            else:
                reading.notes["stage directions, skipped"] += 1
        elif not spoken:
            reading.notes["lines above the first turn, skipped"] += 1
        elif gap == 0 or (text[0].isspace() and gap < inf):
            spoken[-1].lines.extend([""] * int(gap) + [text.strip()])
            reading.notes["lines without a speaker, joined to the turn before"] += 1
            gap = 0
        else:
            raise reading.error(
                line.place,
                f"{excerpt(text)} has no speaker. Start it with 'Name: ', indent it if it "
                "continues the turn before, or start it with '# ' if it is a heading.",
            )
    if spoken:
        spoken[-1].lines.extend(directions)
    return spoken


TRANSCRIPT = TextFormat("transcript", _matches, _read)
