"""The pairs to judge and the votes on them, in SQLite so that several judges can share a file."""

import json
import random
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, Self

from wellspoken.atomic import atomic_write
from wellspoken.data import Message, Prompt, ReadOptions
from wellspoken.errors import InputError, check_version
from wellspoken.generation.redaction import redacted
from wellspoken.generation.reply import Completion, Query, Reply, Source
from wellspoken.migrations.votes import read_version_1

FORMAT_VERSION = 2

# A vote without a time is a tie between identical replies, which nobody was asked for.
_SCHEMA = f"""
CREATE TABLE study (baseline TEXT, system TEXT, seed INTEGER, origin TEXT);
CREATE TABLE pairs (
    pair INTEGER PRIMARY KEY, context TEXT, baseline TEXT, system TEXT, details TEXT
);
CREATE TABLE votes (
    judge TEXT, pair INTEGER, criterion TEXT, outcome INTEGER, time TEXT DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (judge, pair, criterion)
);
PRAGMA user_version = {FORMAT_VERSION};
"""

CRITERIA = {
    "coherence": "follows from what was just said",
    "consistency": "agrees with what this speaker said before",
    "fluency": "is natural and grammatical",
    "informativeness": "says something, and is not a stock answer",
}
LEFT, TIE, RIGHT = "A", "Tie", "B"

_SIGNS = {LEFT: 1, TIE: 0, RIGHT: -1}


class Matchup(NamedTuple):
    """Each reply has its own prompt, as the systems may differ in their system text."""

    baseline: Reply
    system: Reply

    @property
    def texts(self) -> tuple[str, str]:
        return self.baseline.completion.text, self.system.completion.text

    @property
    def is_identical(self) -> bool:
        """Whether a reader could not tell the replies apart."""
        return self.texts[0].strip() == self.texts[1].strip()

    @property
    def shown_messages(self) -> list[Message]:
        """The prompt without its system text, which could give a system away."""
        prompts = ([each for each in reply.messages if each.role != "system"] for reply in self)
        return max(prompts, key=len)


class StorageError(InputError):
    """Its message names the file, which a judge must not see."""


class Vote(NamedTuple):
    judge: str
    pair: int
    criterion: str
    outcome: int  # 1 if the system won, -1 if the baseline did, 0 for a tie
    time: str | None  # In UTC. None for a tie of identical replies, which nobody was asked for.


class Ballot(NamedTuple):
    """All that a judge is shown."""

    number: int
    messages: list[Message]
    left: str
    right: str
    choices: dict[str, str]  # This judge's earlier vote, by criterion.


class Study:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_file():
            raise InputError(f"{path}: no such file of judgments. `playground --judge` makes one.")
        self.baseline, self.system, self.seed, self.origin, self.pairs = _read(self.path)
        # The pairs that are put to judges, by number.
        self.asked = [number for number, pair in enumerate(self.pairs) if not pair.is_identical]
        self.identity = _identity(self.seed, self.pairs)

    @classmethod
    def create(
        cls,
        path: Path,
        names: Sequence[str],
        replies: Sequence[Sequence[Reply]],
        seed: int,
        origin: Mapping[str, Any] | None = None,
    ) -> Self:
        """`names` and `replies` hold the baseline's, then the system's."""
        header = *names, seed, json.dumps(origin or {})
        rows = [(n, *_row(Matchup(*both))) for n, both in enumerate(zip(*replies, strict=True))]
        with atomic_write(path) as draft:
            draft.touch()
            with _transaction(draft) as database:
                database.executescript(_SCHEMA)
                database.execute("INSERT INTO study VALUES (?, ?, ?, ?)", header)
                database.executemany("INSERT INTO pairs VALUES (?, ?, ?, ?, ?)", rows)
        return cls(path)

    def redact(self, options: ReadOptions) -> None:
        """For what is exported or shown. The file stays as it is."""
        self.pairs = [Matchup(*both) for both in redacted(self.pairs, options)]

    def votes(self, judge: str | None = None) -> list[Vote]:
        """Everyone's, or one judge's."""
        query = "SELECT judge, pair, criterion, outcome, time FROM votes"
        where, values = ("", []) if judge is None else (" WHERE judge = ?", [_key(judge)])
        with _transaction(self.path) as database:
            return sorted(map(Vote._make, database.execute(query + where, values)))

    def judged(self, judge: str) -> set[int]:
        return {vote.pair for vote in self.votes(judge)}

    def ballot(self, judge: str, pair: int) -> Ballot:
        side, matchup = self._side(judge, pair), self.pairs[pair]
        left, right = matchup.texts[::-side]
        labels = {side * sign: label for label, sign in _SIGNS.items()}
        choices = {v.criterion: labels[v.outcome] for v in self.votes(judge) if v.pair == pair}
        return Ballot(pair, matchup.shown_messages, left, right, choices)

    def next_ballot(self, judge: str, after: int = -1) -> Ballot | None:
        """The next pair that the judge has not voted on; then those skipped; then None."""
        judged = self.judged(judge)
        waiting = (number for number in self.asked if number not in judged)
        number = min(waiting, key=lambda number: (number <= after, number), default=None)
        return None if number is None else self.ballot(judge, number)

    def vote(self, judge: str, pair: int, choices: Mapping[str, str | None]) -> None:
        """On disk when this returns. A second vote on a pair replaces the first."""
        if missing := [name for name in CRITERIA if choices.get(name) not in _SIGNS]:
            raise InputError(f"Choose {LEFT}, {TIE} or {RIGHT} for {' and '.join(missing)}.")
        side, key = self._side(judge, pair), _key(judge)
        cast = [(key, pair, name, side * _SIGNS[str(choices[name])]) for name in CRITERIA]
        ties = [(key, number, name) for number in self._tied_with(pair) for name in CRITERIA]
        with _transaction(self.path) as database:
            database.executemany(
                "REPLACE INTO votes (judge, pair, criterion, outcome) VALUES (?, ?, ?, ?)", cast
            )
            database.executemany("INSERT OR IGNORE INTO votes VALUES (?, ?, ?, 0, NULL)", ties)

    def _tied_with(self, pair: int) -> list[int]:
        """The identical pairs next to this one.

        They tie as a judge passes them, so that one who stops early adds only a fair share of ties.
        """
        start = 0 if pair == self.asked[0] else pair
        end = next((number for number in self.asked if number > pair), len(self.pairs))
        return [number for number in range(start, end) if number != pair]

    def _side(self, judge: str, pair: int) -> int:
        """1 if the system is on the left, or else -1.

        It is for half of each judge's pairs, so that a liking for one side cancels out.
        """
        if pair not in self.asked:
            raise InputError("There is no such pair. Reload the page.")
        count = len(self.asked)
        places = random.Random(f"{self.seed} {_key(judge)}").sample(range(count), count)
        return 1 if places[self.asked.index(pair)] % 2 else -1


def _identity(seed: int, pairs: Sequence[Matchup]) -> str:
    """Equal only where a ballot means the same. It holds no name, so a judge may see it."""
    shown = [([each.as_dict() for each in pair.shown_messages], pair.texts) for pair in pairs]
    return sha256(json.dumps([seed, shown]).encode()).hexdigest()[:16]


def _key(judge: str) -> str:
    if not judge.strip():
        raise InputError("Type your name first.")
    return " ".join(judge.split()).casefold()


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    # With a plain path, SQLite would put an empty file in the place of one that was moved.
    address = f"{path.resolve().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, timeout=60, uri=True)) as database, database:
            yield database
    except sqlite3.DatabaseError as error:
        raise StorageError(
            f"Cannot use {path} for judgments ({error}). Name a new file in a writable folder, "
            "or one that `playground --judge` made."
        ) from error


def _read(path: Path) -> tuple[str, str, int, dict[str, Any], list[Matchup]]:
    """The two systems' names, the seed, the origin and the pairs."""
    with _transaction(path) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        check_version(path, version, FORMAT_VERSION)
        if version <= 1:
            baseline, system, seed, replies = read_version_1(database)
            return baseline, system, seed, {}, list(map(Matchup._make, replies))
        baseline, system, seed, origin = next(database.execute("SELECT * FROM study"))
        rows = database.execute("SELECT baseline, system, details FROM pairs ORDER BY pair")
        pairs = [Matchup(*map(_reply, texts, json.loads(details))) for *texts, details in rows]
        return baseline, system, seed, json.loads(origin), pairs


def _row(pair: Matchup) -> tuple[str, str, str, str]:
    details = [
        {
            "messages": [message.as_dict() for message in reply.messages],
            "tools": reply.tools,
            "reference": reply.reference,
            "tool_calls": reply.tool_calls,
            "cut_off": reply.cut_off,
            "sources": reply.sources,
        }
        for reply in pair
    ]
    context = json.dumps(pair.baseline.context)
    return context, pair.baseline.reply, pair.system.reply, json.dumps(details)


def _reply(text: str, details: dict[str, Any]) -> Reply:
    messages = tuple(
        Message(**each | {"tool_calls": tuple(each.get("tool_calls", ()))})
        for each in details["messages"]
    )
    query = Query(
        Prompt(messages, tuple(details["tools"])), Message("assistant", details["reference"])
    )
    said = Message("assistant", text, tool_calls=tuple(details["tool_calls"]))
    # Voters never see them, but without them the local judge would take a cited fact for invented.
    sources = tuple(map(Source._make, details.get("sources", ())))
    return Reply.of(query, Completion(said, details["cut_off"], sources=sources))
