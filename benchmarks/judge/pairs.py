"""How often the judge prefers a person's reply to a spoilt one, and how often it faults each.

    python benchmarks/judge/pairs.py DATA_FOLDER [--split validation] [--contexts 100]

DATA_FOLDER holds dailydialog/, abcd/ and multiwoz/.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from corpora import NAMES, answered, load, one_pair_each, write_rows
from spoilt import spoil

from wellspoken.judges.base import Assessment, outcome
from wellspoken.judges.local import LocalJudge


def measure(data: Path, corpus: str, split: str, contexts: int) -> Iterator[dict]:
    learnt_from, tried = load(data, corpus, split)
    judge, draw = LocalJudge(learnt_from), random.Random(0)
    pairs = one_pair_each(tried, contexts, draw)
    texts = [
        {"person": pair.reply} | spoil(pair, [p for p in pairs if p is not pair], split, draw)
        for pair in pairs
    ]
    replies = [answered(p, t) for p, each in zip(pairs, texts, strict=True) for t in each.values()]
    assessed, kinds = judge.assess(replies), list(texts[0])
    people = assessed[:: len(kinds)]
    for index, kind in enumerate(kinds):
        others = assessed[index :: len(kinds)]
        row = {"corpus": corpus, "split": split, "reply": kind, "contexts": contexts}
        yield row | (_outcomes(people, others) if index else {}) | _faults(others)


def _outcomes(people: list[Assessment], spoilt: list[Assessment]) -> dict:
    both = list(zip(spoilt, people, strict=True))
    outcomes = Counter(outcome(other.quality, person.quality) for other, person in both)
    gaps = [person.quality - other.quality for other, person in both]
    return {
        "person_wins": outcomes[1],
        "person_loses": outcomes[-1],
        "ties": outcomes[0],
        "share_of_decided": round(outcomes[1] / max(1, outcomes[1] + outcomes[-1]), 3),
        "share_without_margin": round(sum(gap > 0 for gap in gaps) / sum(map(bool, gaps)), 3),
    }


def _faults(assessed: list[Assessment]) -> dict:
    names = Counter(name for each in assessed for name in {fault.name for fault in each.faults})
    return {"replies_with_fault": dict(sorted(names.items()))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--contexts", type=int, default=100)
    given = parser.parse_args()
    rows = [row for name in NAMES for row in measure(given.data, name, given.split, given.contexts)]
    write_rows(f"pairs-{given.split}", rows)
