"""Sentence vectors on disk. SQLite makes that safe across processes and crashes."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from wellspoken.errors import InputError

_SECONDS_TO_WAIT_FOR_A_WRITER = 600


class VectorCache:
    """One model's unit vectors, at half precision, under a hash of their text."""

    def __init__(self, model_fingerprint: str) -> None:
        root = Path(os.environ.get("WELLSPOKEN_CACHE") or user_cache_path("wellspoken"))
        self._path = root / "vectors" / f"{model_fingerprint}.sqlite"

    def read(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """The vectors of those `texts` that are stored."""
        with self._transaction() as database:
            database.execute("BEGIN")  # Takes the lock once instead of once a text.
            return {
                text: np.frombuffer(vector, "<f2")
                for text in texts
                for (vector,) in database.execute(
                    "SELECT vector FROM vectors WHERE key = ?", [_key(text)]
                )
            }

    def write(self, texts: Sequence[str], vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Store the vectors and return them as stored, so that a first run equals a second."""
        stored = dict(zip(texts, vectors.astype("<f2"), strict=True))
        with self._transaction() as database:
            database.executemany(
                "INSERT OR IGNORE INTO vectors VALUES (?, ?)",
                [(_key(text), vector.tobytes()) for text, vector in stored.items()],
            )
        return stored

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            database = sqlite3.connect(self._path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER)
            with closing(database), database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
                )
                yield database
        except (OSError, sqlite3.DatabaseError) as error:
            raise InputError(
                f"{self._path}: cannot use the cache of sentence vectors ({error}). Delete the "
                "file, or set WELLSPOKEN_CACHE to a writable folder with free space."
            ) from error


def _key(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()
