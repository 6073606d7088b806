"""Votes as preference pairs to train on, and as a table for a spreadsheet."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wellspoken.comparison.votes.study import Study
from wellspoken.data.files.text import write_csv


def preference_pairs(study: Study) -> Iterator[dict[str, Any]]:
    """The pairs in which one reply won more votes, over all judges and criteria."""
    margins: Counter[int] = Counter()
    for vote in study.votes():
        margins[vote.pair] += vote.outcome
    for number, pair in enumerate(study.pairs):
        if margins[number] and not pair.is_identical:
            rejected, chosen = pair if margins[number] > 0 else reversed(pair)
            yield {
                "prompt": [message.as_dict() for message in chosen.messages],
                "chosen": [chosen.completion.message.as_dict()],
                "rejected": [rejected.completion.message.as_dict()],
                **({"tools": list(chosen.tools)} if chosen.tools else {}),
            }


def write_table(study: Study, path: Path) -> None:
    rows = [["judge", "pair", "criterion", "winner", "context", study.baseline, study.system]]
    for judge, number, criterion, outcome, _ in study.votes():
        pair, winner = study.pairs[number], ("tie", study.system, study.baseline)[outcome]
        context = "\n".join(pair.baseline.context)
        rows.append([judge, str(number + 1), criterion, winner, context, *pair.texts])
    write_csv(rows, path)
