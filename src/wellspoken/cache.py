"""Results kept between commands, in the user's cache folder. All of it is safe to delete."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path

from platformdirs import user_cache_path

from wellspoken.atomic import private_folder
from wellspoken.errors import InputError

_SECONDS_TO_WAIT_FOR_A_WRITER = 600


def cache_folder() -> Path:
    return Path(os.environ.get("WELLSPOKEN_CACHE") or user_cache_path("wellspoken"))


class DiskCache:
    """Bytes under a hash of a text. SQLite makes that safe across threads, processes and crashes.

    `kind` names a folder of the cache, and `name` a file in it.
    """

    def __init__(self, kind: str, name: str) -> None:
        self._kind, self._path = kind, cache_folder() / kind / f"{name}.sqlite"

    def read(self, texts: Iterable[str]) -> dict[str, bytes]:
        """What is stored for any of `texts`."""
        with self._transaction() as database:
            database.execute("BEGIN")  # Takes the lock once instead of once a text.
            query = f"SELECT * FROM {self._kind} WHERE key = ?"
            return {text: row[1] for text in texts for row in database.execute(query, [_key(text)])}

    def write(self, values: Mapping[str, bytes]) -> None:
        with self._transaction() as database:
            rows = [(_key(text), value) for text, value in values.items()]
            database.executemany(f"INSERT OR IGNORE INTO {self._kind} VALUES (?, ?)", rows)

    def remove(self, texts: Iterable[str]) -> None:
        with self._transaction() as database:
            database.execute("PRAGMA secure_delete = ON")
            keys = [[_key(text)] for text in texts]
            database.executemany(f"DELETE FROM {self._kind} WHERE key = ?", keys)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            private_folder(self._path.parent)
            # Closing any handle of an open database would drop SQLite's locks on it.
            if not self._path.exists():
                self._path.touch(0o600)
            database = sqlite3.connect(self._path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER)
            with closing(database), database:
                columns = "key BLOB PRIMARY KEY, value BLOB"
                database.execute(f"CREATE TABLE IF NOT EXISTS {self._kind} ({columns})")
                yield database
        except (OSError, sqlite3.DatabaseError) as error:
            raise InputError(
                f"{self._path}: cannot use the cache of {self._kind} ({error}). Delete the file, "
                "or set WELLSPOKEN_CACHE to a writable folder with free space."
            ) from error


def _key(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()
