"""Anything that replies. A new kind is one file here and one line in `SYSTEMS`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wellspoken.generation.systems.base import ServerOptions, System
from wellspoken.generation.systems.model import ChatModel
from wellspoken.generation.systems.server import Server
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.keywords import accepts_fields

if TYPE_CHECKING:
    from wellspoken.choices import ReplyPrecision

__all__ = [
    "SYSTEMS",
    "Location",
    "ServerOptions",
    "System",
    "find_system",
    "kind_of",
    "load",
    "names_of",
]

Location = str | Path | System

# Tried in order. Whatever no other kind handles is taken for a model's name.
SYSTEMS: list[type[System]] = [
    Server,
    StoredReplies,
    ChatModel,
]


def find_system(location: Location, server: ServerOptions | None = None) -> System:
    """The system that a user named, checked as far as is quick."""
    if isinstance(location, System):
        return location
    return kind_of(location)(location, server)


def kind_of(location: str | Path) -> type[System]:
    return next(kind for kind in SYSTEMS if kind.handles(str(location)))


@accepts_fields
def load(
    run: str | Path,
    precision: "ReplyPrecision | None" = None,
    *,
    server: ServerOptions | None = None,
) -> System:
    """Open a run folder, a model's name or folder, or a server's URL, to talk to it.

    `precision` is as in `ServerOptions`.
    """
    system = find_system(run, server)
    if precision and isinstance(system, ChatModel):
        system.precision = precision
    system.open()
    return system


def names_of(systems: Sequence[System]) -> list[str]:
    """A distinct name for each: the short ones, or the whole locations where those are alike."""
    short, whole = [each.name for each in systems], [each.location for each in systems]
    earlier: Counter[str] = Counter()
    distinct = []
    for name in short if len(set(short)) == len(set(whole)) else whole:
        earlier[name] += 1
        distinct.append(name if earlier[name] == 1 else f"{name} ({earlier[name]})")
    return distinct
