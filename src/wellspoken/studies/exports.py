"""Votes as preference pairs to train on, and as a table for a spreadsheet."""

import csv
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from wellspoken.data.files import replacing
from wellspoken.studies.study import Study

_STARTS_OF_FORMULAS = ("=", "+", "-", "@")


def preference_pairs(study: Study) -> Iterator[dict[str, Any]]:
    """The pairs in which one reply won more votes, over all judges and criteria."""
    margins: Counter[int] = Counter()
    for vote in study.votes():
        margins[vote.pair] += vote.outcome
    for number, (context, baseline, system) in enumerate(study.pairs):
        if margins[number] and baseline != system:
            chosen, rejected = (system, baseline) if margins[number] > 0 else (baseline, system)
            roles = [("assistant", "user")[back % 2] for back in range(len(context), 0, -1)]
            yield {
                "prompt": [{"role": r, "content": t} for r, t in zip(roles, context, strict=True)],
                "chosen": [{"role": "assistant", "content": chosen}],
                "rejected": [{"role": "assistant", "content": rejected}],
            }


def write_table(study: Study, path: Path) -> None:
    rows = [["judge", "pair", "criterion", "winner", "context", study.baseline, study.system]]
    for judge, number, criterion, outcome in study.votes():
        context, *replies = study.pairs[number]
        winner = ("tie", study.system, study.baseline)[outcome]
        rows.append([judge, str(number + 1), criterion, winner, "\n".join(context), *replies])
    text = StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_inert, row) for row in rows)
    with replacing(path) as file:
        file.write(text.getvalue().encode("utf-8-sig"))  # Excel needs the mark to see UTF-8.


def _inert(cell: str) -> str:
    return f"'{cell}" if cell.lstrip().startswith(_STARTS_OF_FORMULAS) else cell
