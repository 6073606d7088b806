"""A script as snippets: one line of a speaker's, with what happens and is said around it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from wellspoken.data import Conversation, ReadOptions, Source, read_script
from wellspoken.errors import InputError
from wellspoken.text.words import is_content_word

_NARRATORS = ("narrator", "narration", "scene directions", "stage directions", "stage direction")
_DIRECTION = re.compile(r"\(([^()]*)\)|\[([^][]*)\]")
_WORD = re.compile(r"[^\W\d_]+")
_NAME_AS_LABEL = re.compile(r"((?:[^\W\d_]+ )?[^\W\d_]+) ?:")
_SOMEONE = "someone"


class Snippet(NamedTuple):
    own: str
    narration: str = ""
    others: str = ""  # the line before and the line after, where someone else says them
    speaker: str = ""
    conversation: int = 0


def read_snippets(
    source: Source,
    options: ReadOptions | None = None,
    split: str = "train",
    narrators: Iterable[str] = (),
) -> list[Snippet]:
    corpus = read_script(source, replace(options or ReadOptions(), reply_as=None), split)
    if any(
        chat.both_sides and turn.is_spoken and not turn.name
        for chat in corpus.conversations
        for turn in chat.turns
    ):
        raise InputError(
            f"{corpus.source}: the speakers have no names, so there is nobody to tell apart. "
            "Give a transcript or a table that says who speaks each line."
        )
    snippets = snippets_of(corpus.conversations, narrators)
    if not snippets:
        raise InputError(f"{corpus.source}: nobody says anything. Check that it is the right data.")
    corpus.announce(len(snippets))
    return snippets


def snippets_of(scenes: Sequence[Conversation], narrators: Iterable[str] = ()) -> list[Snippet]:
    """System text is in no stream, as it may say who is speaking."""
    narrating = {name.strip().casefold() for name in (*_NARRATORS, *narrators)}
    scripts = [
        [(" ".join((t.name or t.role).split()), t.content) for t in scene.turns if t.is_spoken]
        for scene in scenes
    ]
    spellings = Counter(speaker for script in scripts for speaker, _ in script)
    usual = {speaker.casefold(): speaker for speaker, _ in reversed(spellings.most_common())}
    mask = NameMask(usual.keys() - narrating)
    snippets = []
    for number, script in enumerate(scripts):
        lines: list[Snippet] = []
        between: list[list[str]] = [[]]  # the directions before each line, and after the last
        for speaker, text in script:
            said, directions = _apart(text)
            if speaker.casefold() in narrating:
                between[-1].append(text)
            elif not said:
                between[-1].append(directions)
            else:
                name = usual[speaker.casefold()]
                lines.append(Snippet(mask.labels(said), directions, "", name, number))
                between.append([])
        for index, line in enumerate(lines):
            around = lines[max(index - 1, 0) : index + 2]
            others = "\n".join(each.own for each in around if each.speaker != line.speaker)
            narration = " ".join(
                filter(None, [*between[index], line.narration, *between[index + 1]])
            )
            snippets.append(line._replace(narration=mask.names(narration), others=others))
    return snippets


def lone_snippets(lines: Iterable[str]) -> list[Snippet]:
    """Lines that come without a scene. One that is all in brackets is taken as said."""
    parts = ((line.strip(), *_apart(line)) for line in lines if line.strip())
    return [Snippet(said or line, directions if said else "") for line, said, directions in parts]


def _apart(text: str) -> tuple[str, str]:
    """What is said, and the directions in brackets."""
    directions = " ".join(round + square for round, square in _DIRECTION.findall(text))
    return " ".join(_DIRECTION.sub(" ", text).split()), directions


class NameMask:
    """Hides the speakers' names, which are the labels."""

    def __init__(self, speakers: Iterable[str]) -> None:
        self._words = {w for name in speakers for w in _WORD.findall(name) if is_content_word(w)}

    def names(self, narration: str) -> str:
        return _WORD.sub(lambda word: _SOMEONE if self._is_name(word[0]) else word[0], narration)

    def spoken_names(self, said: str) -> str:
        """Only with a capital, as a script also has speakers such as Man and Waiter."""
        return _WORD.sub(
            lambda word: (
                _SOMEONE.title() if word[0].istitle() and self._is_name(word[0]) else word[0]
            ),
            said,
        )

    def labels(self, said: str) -> str:
        """A transcriber's slip can leave `Name:` inside a line."""
        return _NAME_AS_LABEL.sub(lambda label: self.names(label[0]), said) if ":" in said else said

    def _is_name(self, word: str) -> bool:
        return word.casefold() in self._words
