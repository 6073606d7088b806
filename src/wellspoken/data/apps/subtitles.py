"""Meetings' transcripts as WebVTT or SubRip: Zoom's `Name: text`, and Teams' `<v Name>`."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import groupby
from pathlib import Path

from wellspoken.data.apps import timeline
from wellspoken.data.apps.timeline import Post
from wellspoken.data.conversation import Conversation
from wellspoken.data.reading import ExportFormat, Reading

_TIMING = re.compile(r"^(?:\d+:)?\d+:\d+[.,]\d+\s+-->\s+\d", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]*)>")
_NAMED = re.compile(r"((?:[^\s:.!?]+\.?\s){0,9}[^\s:!?]+):\s(.*)", re.DOTALL)
_TAG = re.compile(r"</?[a-z][^<>]*>|<[\d:.]+>")


def _matches(opening: str) -> bool:
    return opening.lstrip().startswith("WEBVTT") or bool(_TIMING.search(opening[:200]))


def _read(files: list[Path], reading: Reading) -> Iterator[Conversation]:
    cues = list(_cues(files[0], reading))
    if any(map(_VOICE.search, cues)):
        parts = _VOICE.split("\n".join(cues))
        speakers = (_plain(name) or "Unknown" for name in parts[1::2])
        posts = list(map(Post, speakers, map(_plain, parts[2::2])))
        reading.notes["lines above the first turn, skipped"] += bool(parts[0].strip())
    else:
        posts = list(_by_name(list(map(_plain, cues)), reading))
    if not posts:
        raise reading.error(None, "no cue names its speaker. Export it with speakers' names.")
    return timeline.conversations_in(posts, reading)


def _cues(file: Path, reading: Reading) -> Iterator[str]:
    lines = (line.text.strip() for line in reading.lines(file))
    for _, group in groupby(lines, bool):
        block = list(group)
        for place, line in enumerate(block[:2]):
            if _TIMING.match(line):
                yield " ".join(block[place + 1 :])


def _by_name(cues: list[str], reading: Reading) -> Iterator[Post]:
    speaker = None
    for cue in cues:
        if (named := _NAMED.fullmatch(cue)) and not _is_a_phrase(named[1]):
            speaker, cue = named.groups()
        elif speaker:
            reading.notes["lines without a speaker, joined to the turn before"] += 1
        else:
            reading.notes["lines above the first turn, skipped"] += 1
        if speaker:
            yield Post(speaker, cue)


def _is_a_phrase(label: str) -> bool:
    """As in `One thing: ...`, where a name would end in a capitalised word."""
    last = label.split()[-1]
    return " " in label and label[0].isupper() and last.isalpha() and last.islower()


def _plain(text: str) -> str:
    return unescape(_TAG.sub("", text)).strip()


SUBTITLES = ExportFormat("subtitles", _matches, _read)
