"""The pairs to judge and the votes on them, in one SQLite file that several judges can share."""

import json
import random
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from wellspoken.atomic import atomic_write
from wellspoken.errors import InputError
from wellspoken.generation.reply import Reply

FORMAT_VERSION = 1

CRITERIA = {
    "coherence": "follows from what was just said",
    "consistency": "agrees with what this speaker said before",
    "fluency": "is natural and grammatical",
    "informativeness": "says something, and is not a stock answer",
}
LEFT, TIE, RIGHT = "A", "Tie", "B"

_SCHEMA = f"""
CREATE TABLE study (baseline TEXT, system TEXT, seed INTEGER);
CREATE TABLE pairs (pair INTEGER PRIMARY KEY, context TEXT, baseline TEXT, system TEXT);
CREATE TABLE votes (
    judge TEXT, pair INTEGER, criterion TEXT, outcome INTEGER, time TEXT DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (judge, pair, criterion)
);
PRAGMA user_version = {FORMAT_VERSION};
"""


class Pair(NamedTuple):
    context: list[str]
    baseline: str
    system: str


class Vote(NamedTuple):
    judge: str
    pair: int
    criterion: str
    outcome: int  # 1 if the system won, -1 if the baseline did, 0 for a tie


class Ballot(NamedTuple):
    """All that a judge is shown."""

    pair: int
    context: list[str]
    left: str
    right: str
    done: int


class Study:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_file():
            raise InputError(f"{path}: no such file of judgments. `playground --judge` makes one.")
        with _opened(self.path) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this wellspoken reads up to "
                    f"{FORMAT_VERSION}. Upgrade wellspoken."
                )
            self.baseline, self.system, self.seed = next(database.execute("SELECT * FROM study"))
            rows = database.execute("SELECT context, baseline, system FROM pairs ORDER BY pair")
            self.pairs = [Pair(json.loads(context), *replies) for context, *replies in rows]

    @classmethod
    def create(
        cls, path: Path, names: Sequence[str], replies: Sequence[Sequence[Reply]], seed: int
    ) -> Self:
        """`names` and `replies` hold the baseline's, then the system's."""
        pairs = [
            (number, json.dumps(theirs.context), theirs.reply, ours.reply)
            for number, (theirs, ours) in enumerate(zip(*replies, strict=True))
        ]
        with atomic_write(path) as draft, _opened(draft) as database:
            database.executescript(_SCHEMA)
            database.execute("INSERT INTO study VALUES (?, ?, ?)", [*names, seed])
            database.executemany("INSERT INTO pairs VALUES (?, ?, ?, ?)", pairs)
        return cls(path)

    def votes(self) -> list[Vote]:
        with _opened(self.path) as database:
            rows = database.execute("SELECT judge, pair, criterion, outcome FROM votes")
            return sorted(map(Vote._make, rows))

    def next_ballot(self, judge: str) -> Ballot | None:
        done = {vote.pair for vote in self.votes() if vote.judge == _key(judge)}
        number = next((n for n in range(len(self.pairs)) if n not in done), None)
        if number is None:
            return None
        context, *replies = self.pairs[number]
        left, right = reversed(replies) if self._system_is_left(judge, number) else replies
        return Ballot(number, context, left, right, len(done))

    def vote(self, judge: str, pair: int, choices: Mapping[str, str | None]) -> None:
        """On disk when this returns. A second vote on a pair replaces the first."""
        signs = {LEFT: 1, TIE: 0, RIGHT: -1}
        if missing := [name for name in CRITERIA if choices.get(name) not in signs]:
            raise InputError(f"Choose {LEFT}, {TIE} or {RIGHT} for {' and '.join(missing)}.")
        if pair not in range(len(self.pairs)):
            raise InputError("There is no such pair. Reload the page.")
        side = 1 if self._system_is_left(judge, pair) else -1
        rows = [(_key(judge), pair, name, side * signs[str(choices[name])]) for name in CRITERIA]
        with _opened(self.path) as database:
            database.executemany(
                "REPLACE INTO votes (judge, pair, criterion, outcome) VALUES (?, ?, ?, ?)", rows
            )

    def _system_is_left(self, judge: str, pair: int) -> bool:
        """For half of each judge's pairs, so that a liking for one side cancels out."""
        count = len(self.pairs)
        return (
            random.Random(f"{self.seed} {_key(judge)}").sample(range(count), count)[pair] % 2 == 1
        )


class StorageError(InputError):
    """Its message names the file, which a judge must not see."""


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            yield database
    except sqlite3.DatabaseError as error:
        raise StorageError(
            f"Cannot use {path} for judgments ({error}). Name a new file in a writable folder, "
            "or one that `playground --judge` made."
        ) from error


def _key(judge: str) -> str:
    if not judge.strip():
        raise InputError("Type your name first.")
    return " ".join(judge.split()).casefold()
