"""How well quality tells the drafts that a blind reader would send from those that are wrong.

    python benchmarks/judge/sendable.py DATA_FOLDER WORK [--split validation]

WORK is that of `drafts.py`. The reader's marks are in judge-sendable-labels.jsonl, and are
model-labelled. On validation it also fits the weights for support chats: those that ship.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
from corpora import RESULTS, write_rows
from drafts import SYSTEMS, blind_order, read_drafts, splits
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

from wellspoken.cli.process import tune_for_models
from wellspoken.judges.local import LocalJudge
from wellspoken.judges.quality import SMALL_TALK, Signals
from wellspoken.judges.verdict import Verdict, WinRate

RANKS = {"wrong": 0, "edit": 1, "send": 2}
RIDGE = 0.0001  # Toward the weights for small talk.
LEAST_WEIGHT = 0.5  # These drafts have no knowledge and no padding, but others do.


def marks_of(corpus, split):
    """For each system, its drafts' ranks."""
    marks = {}
    for row in map(json.loads, (RESULTS / "judge-sendable-labels.jsonl").read_text().splitlines()):
        if (row["corpus"], row["split"]) == (corpus, split):
            for system, mark in zip(
                blind_order(corpus, split, row["prompt"]), row["marks"], strict=True
            ):
                marks.setdefault(system, []).append(RANKS[mark])
    return {system: np.array(ranks) for system, ranks in marks.items()}


def auc(readings, ranks):
    scores, clear = np.array([each.assessment().quality for each in readings]), ranks != 1
    return round(roc_auc_score(ranks[clear] == 2, scores[clear]), 3)


def fit(readings, ranks):
    """So that quality is the chance that the reader would send the draft."""
    signals = np.array([each.signals for each in readings])
    kept = np.array(
        [2 * each._replace(weights=Signals(constant=0)).assessment().quality for each in readings]
    )

    def loss(weights):
        chances = (kept / (1 + np.exp(-signals @ weights))).clip(0.01, 0.99)
        surprise = -np.log(np.where(ranks == 2, chances, 1 - chances)).mean()
        return surprise + RIDGE * np.square(weights - SMALL_TALK)[:-1].sum()

    bounds = [(LEAST_WEIGHT, None)] * (len(SMALL_TALK) - 1) + [(None, None)]
    return Signals(*minimize(loss, np.array(SMALL_TALK), bounds=bounds).x.round(2).tolist())


def round_against_plain(judge, replies, marks):
    sides = (
        list(zip(replies[s], judge.assess(replies[s]), strict=True)) for s in ("plain", "round")
    )
    verdict = Verdict.of(judge, *sides)
    outcomes = np.sign(marks["round"] - marks["plain"]).tolist()
    reader = WinRate.of(outcomes, range(len(outcomes)))
    agreed = Counter(a * (b or 0) for a, b in zip(outcomes, verdict.outcomes, strict=True))
    return {
        "reader": reader.as_json(),
        "judge": verdict.win_rate.as_json(),
        "verdict": verdict.outcome,
        "pairs_agreed": agreed[1],
        "pairs_disagreed": agreed[-1],
    }


def main(data, work, split):
    rows, drafts, ranks = [], [], []
    for corpus, systems in SYSTEMS.items():
        judge = LocalJudge(splits(data, corpus)["train"])
        replies, marks = read_drafts(work, corpus, split), marks_of(corpus, split)
        readings = {system: judge.read(own) for system, own in replies.items()}
        drafts.append([each for system in systems for each in readings[system]])
        ranks.append(np.concatenate([marks[system] for system in systems]))
        earlier = [each._replace(weights=SMALL_TALK) for each in drafts[-1]]
        row = {"corpus": corpus, "split": split, "auc": auc(drafts[-1], ranks[-1])}
        row["auc_with_small_talks_weights"] = auc(earlier, ranks[-1])
        row["would_send"] = {
            system: {
                "reader": int((marks[system] == 2).sum()),
                "judge": sum(each.assessment().would_send for each in own),
            }
            for system, own in readings.items()
        }
        rows.append(
            row | (round_against_plain(judge, replies, marks) if "round" in systems else {})
        )
    both = [each for own in drafts for each in own], np.concatenate(ranks)
    fitted = {"fitted": fit(*both)._asdict()} if split == "validation" else {}
    write_rows(f"sendable-{split}", [*rows, {"corpus": "both", "auc": auc(*both)} | fitted])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    tune_for_models()
    main(**vars(parser.parse_args()))
