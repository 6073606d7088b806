"""Votes files of version 1. Their votes are stored as they are today, so none is rewritten."""

import json
import sqlite3

from wellspoken.generation.reply import Reply


def read_version_1(database: sqlite3.Connection) -> tuple[str, str, int, list[list[Reply]]]:
    """The two systems' names, the seed, and each pair's replies, whose prompts are bare texts."""
    baseline, system, seed = next(database.execute("SELECT baseline, system, seed FROM study"))
    rows = database.execute("SELECT context, baseline, system FROM pairs ORDER BY pair")
    pairs = [[Reply(tuple(json.loads(turns)), "", text) for text in both] for turns, *both in rows]
    return baseline, system, seed, pairs
