"""Precision and recall of the fault "invented", against a reader's labels.

    python benchmarks/judge/invented.py REPLIES LABELS --train DATA

REPLIES is a replies file. LABELS has one {"line": 0, "invents": true} a line, where "line" counts
the lines of REPLIES from 0. Only labelled lines are counted.
"""

import argparse
import json
import os
from pathlib import Path

from wellspoken.data import json_lines, read_corpus
from wellspoken.generation.replies_file import read_replies
from wellspoken.judges.local import LocalJudge


def measure(replies_file: Path, labels_file: Path, train: str) -> dict:
    os.environ["WELLSPOKEN_JUDGE"] = "rules"  # The pretrained models have no say in this fault.
    assessed = LocalJudge(read_corpus(train).conversations).assess(read_replies(replies_file))
    labels = {label["line"]: label["invents"] for _, label in json_lines(labels_file)}
    invents = {line for line, label in labels.items() if label}
    flagged = {n for n in labels if any(fault.name == "invented" for fault in assessed[n].faults)}
    agreed = len(invents & flagged)
    return {
        "precision": round(agreed / len(flagged), 3) if flagged else None,
        "recall": round(agreed / len(invents), 3) if invents else None,
        "replies": len(labels),
        "labelled": len(invents),
        "flagged": len(flagged),
        "agreed": agreed,
        "false_alarms": sorted(flagged - invents),
        "missed": sorted(invents - flagged),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("replies", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--train", required=True)
    given = parser.parse_args()
    print(json.dumps(measure(given.replies, given.labels, given.train)))
