"""How well the judge's quality agrees with people's ratings, and the weights that fit them.

    python benchmarks/judge/ratings.py DATA_FOLDER

DATA_FOLDER holds ratings/, dailydialog/ and personachat/. Each set is scored with weights fitted
on the sets of other corpora. The last row has the weights fitted on all four: those that ship.
"""

import argparse
import gzip
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from corpora import Chats, load, personachat, write_rows
from sacrebleu import sentence_chrf
from scipy.optimize import nnls
from scipy.stats import rankdata, spearmanr, zscore

from wellspoken.generation.reply import Reply
from wellspoken.judges.local import ENCODER, LocalJudge
from wellspoken.judges.quality import SMALL_TALK, Reading, Signals
from wellspoken.text.vectors.encoder import SentenceEncoder
from wellspoken.text.words import words

# Each set, and the corpus that its contexts come from.
SETS = {
    "usr_topicalchat": "topicalchat",
    "zhao_dailydialog": "dailydialog",
    "grade_convai2": "personachat",
    "grade_dailydialog": "dailydialog",
}
RIDGE = 0.05
FITTED_SIGNALS = 3


class Rated(NamedTuple):
    replies: list[Reply]
    scores: np.ndarray


def read_rated(data: Path, name: str) -> Rated:
    with gzip.open(data / "ratings" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    replies = [Reply(tuple(r["context"]), r["reference"] or "", r["reply"]) for r in rows]
    return Rated(replies, np.array([row["score"] for row in rows], float))


def without_rated(chats: Chats, sets: list[Rated]) -> Chats:
    """The chats that share no longer message with any rated context."""
    rated = {tuple(words(t)) for each in sets for reply in each.replies for t in reply.context}
    rated = {said for said in rated if len(said) >= 6}
    return [c for c in chats if rated.isdisjoint(tuple(words(m.content)) for m in c.turns)]


def fit(sets: list[tuple[list[Reading], np.ndarray]]) -> Signals:
    """The first weights, by ridge regression to ranks with none below 0."""
    count = FITTED_SIGNALS
    signals = [np.array([reading.signals[:count] for reading in readings]) for readings, _ in sets]
    # Each set is centred, and counts the same whatever its size.
    inputs = np.vstack([(x - x.mean(axis=0)) / len(x) ** 0.5 for x in signals])
    targets = np.concatenate([zscore(rankdata(y)) / len(y) ** 0.5 for _, y in sets])
    penalty = np.diag(np.linalg.norm(inputs, axis=0)) * RIDGE**0.5
    weights, _ = nnls(np.vstack([inputs, penalty]), np.r_[targets, np.zeros(count)])
    # Only their ratios are fitted. This scale spreads qualities over most of 0 to 1.
    weights *= len(sets) ** 0.5 / np.linalg.norm(inputs @ weights)
    return Signals(*weights.round(2).tolist(), *SMALL_TALK[count:])


def baselines(rated: Rated, encoder: SentenceEncoder) -> dict[str, float]:
    found = {"length": spearman([len(words(r.reply)) for r in rated.replies], rated.scores)}
    # A reply that is its own reference would hand these two a free hit.
    kept = [i for i, r in enumerate(rated.replies) if r.reference not in ("", r.reply)]
    if kept:
        pairs = [(rated.replies[i].reply, rated.replies[i].reference) for i in kept]
        said, meant = (encoder.embed_sentences(texts, {}) for texts in zip(*pairs, strict=True))
        chrf = [sentence_chrf(reply, [reference]).score for reply, reference in pairs]
        found["chrf"] = spearman(chrf, rated.scores[kept])
        found["similarity"] = spearman((said * meant).sum(axis=1), rated.scores[kept])
    return found


def spearman(values: list[float] | np.ndarray, scores: np.ndarray) -> float:
    return round(float(spearmanr(values, scores).statistic), 3)


def main(data: Path) -> None:
    rated = {name: read_rated(data, name) for name in SETS}
    # There is no TopicalChat to learn from, so PersonaChat stands in for it.
    daily, social = (
        LocalJudge(without_rated(chats, list(rated.values())))
        for chats in (load(data, "dailydialog", "validation")[0], personachat(data))
    )
    learnt = {
        name: (daily if SETS[name] == "dailydialog" else social).read(each.replies)
        for name, each in rated.items()
    }
    encoder, rows = SentenceEncoder(ENCODER), []
    for name, (replies, scores) in rated.items():
        others = [other for other, corpus in SETS.items() if corpus != SETS[name]]
        training = [(learnt[other], rated[other].scores) for other in others]
        weights = fit(training)
        columns = {
            "judge": [r._replace(weights=weights).assessment().quality for r in learnt[name]],
        } | {
            s: [getattr(r.signals, s) for r in learnt[name]]
            for s in ("expected", "on_topic", "usual")
        }
        found = {column: spearman(values, scores) for column, values in columns.items()}
        found |= baselines(rated[name], encoder)
        rows.append({"set": name, "replies": len(replies), "spearman": found, "fitted_on": others})
    four = [row["spearman"] for row in rows]
    means = {key: round(float(np.mean([row[key] for row in four])), 3) for key in four[0]}
    weights = fit([(learnt[name], rated[name].scores) for name in SETS])
    rows.append({"set": "mean of the four", "spearman": means, "weights": weights._asdict()})
    write_rows("ratings", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
