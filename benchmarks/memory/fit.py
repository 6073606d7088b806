"""Fits the weights by which a run chooses a reply and judges its chances.

    python benchmarks/memory/fit.py                         fit them to the recorded signals
    python benchmarks/memory/fit.py DATA_FOLDER WORK        measure the signals again

WORK holds the runs of `drafts.py` and `changed_facts.py`. Measuring also writes a sheet,
WORK/CORPUS-tuning.txt, with the candidates that have no mark yet. No test chat is read.
"""

import json
import sys
from pathlib import Path

import numpy as np
import reading
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from wellspoken import Decoding
from wellspoken.generation.replies_file import read_replies, write_replies
from wellspoken.generation.reply import Reply
from wellspoken.generation.run_decoder import open_decoder
from wellspoken.memory.store import Memory
from wellspoken.replying.choice import Chooser
from wellspoken.replying.confidence import WEIGHTS_FILE, Weights
from wellspoken.replying.signals import Signals
from wellspoken.replying.situation import Situation

SIGNALS = reading.RESULTS / "memory-signals.jsonl"
PROMPTS = 240
OF_THE_PROMPT = ("familiar", "has_question", "follows_customer", "heard")
MERITS = ("fit", "agreed", "usual", "covers", "precedent", "relevance", "on_topic", "answers")
FLAWS = ("passed_over", "surprise", "has_blank", "cut_off", "repeats", "repeats_a_line")
FLAWS += ("asks_again", "holds_again", "closes_a_question", "repeats_itself", "runs_on", "nudges")
WORTH = {"send": 2, "edit": 1, "wrong": 0}


def measure(data, work, corpus):
    queries, sources = reading.prompts_of(data, corpus, "tuning", PROMPTS)
    plain = open_decoder(work / corpus / "plain", "auto")
    if not (file := work / f"{corpus}-tuning-plain.jsonl").exists():
        drafts = plain.complete([query.prompt for query in queries], Decoding(max_new_tokens=64))
        write_replies(map(Reply.of, queries, drafts), file)
    memory, marks, unread = Memory.open(work / corpus / "memory"), reading.marks(), []
    chooser = Chooser(memory, plain.sampler)
    for query, source, draft in zip(queries, sources, read_replies(file), strict=True):
        situation, said = Situation(memory, query.prompt), query.reference.content
        ranked = chooser.ranked(situation, [draft.completion])
        texts = [each.candidate.text for each in ranked]
        if new := [text for text in texts if reading.key(query, text) not in marks]:
            unread.append((query, source, new))
        for text, choice in zip(texts, ranked, strict=True):
            yield {
                "corpus": corpus,
                "prompt": reading.key(query),
                "draft": reading.key(query, text),
                "is_safe": bool(chooser.first_safe(situation, [choice])),
                "closeness": round(situation.closeness(text, said), 3) if said else None,
                "signals": [round(float(value), 3) for value in choice.signals],
            }
    reading.write_sheet(work / f"{corpus}-tuning.txt", unread)


def regression(features, target, names, constant=True, strength=1.0):
    """Logistic, with an L2 penalty on the scaled weights, and each signal's sign where it is known.

    Only shortlisted candidates are read, and among those a flaw goes with other merits.
    """
    scale = features.std(0).clip(0.15)
    scaled = np.column_stack([features / scale, np.full(len(features), float(constant))])

    def loss(weights):
        log_odds = scaled @ weights
        value = np.logaddexp(0, log_odds).sum() - target @ log_odds
        penalised = np.append(weights[:-1], 0) / strength
        return value + penalised @ weights / 2, (expit(log_odds) - target) @ scaled + penalised

    bounds = [
        (0, None) if n in MERITS else (None, 0) if n in FLAWS else (None, None) for n in names
    ]
    start = np.zeros(scaled.shape[1])
    *fitted, offset = minimize(loss, start, jac=True, bounds=[*bounds, (None, None)]).x
    weights = dict(zip(names, (fitted / scale).round(3).tolist(), strict=True))
    return weights | ({"constant": round(offset, 3)} if constant else {})


def applied(weights, columns):
    return sum(weight * columns.get(name, 1) for name, weight in weights.items())


def fit(columns, worth, prompts, closeness):
    """The choice learns from pairs within a prompt, and the confidence from the top three."""
    better, worse = np.nonzero((prompts[:, None] == prompts) & (worth[:, None] > worth))
    names = [name for name in columns if name not in OF_THE_PROMPT]
    gaps = np.stack([columns[name][better] - columns[name][worse] for name in names], 1)
    choice = regression(gaps, np.ones(len(gaps)), names, False, 0.02)

    merit, sent = applied(choice, columns), worth == WORTH["send"]
    near_top = ((prompts[:, None] == prompts) & (merit[:, None] < merit)).sum(1) < 3
    every = np.stack(list(columns.values()), 1)
    confidence = regression(every[near_top], sent[near_top], columns, strength=0.05)

    rows = near_top & ~np.isnan(closeness)
    known = np.stack([applied(confidence, columns), closeness], 1)[rows]
    hindsight = regression(known, sent[rows], ["confidence", "closeness"])
    return {
        "choice": choice,
        "confidence": confidence,
        "hindsight": hindsight,
    }


def main(data=None, work=None, *corpora):
    if data:
        corpora = corpora or (*reading.CORPORA, "shop")
        rows = [row for each in corpora for row in measure(Path(data), Path(work), each)]
        others = [row for row in reading.read_rows(SIGNALS) if row["corpus"] not in corpora]
        reading.write_rows(SIGNALS, others + rows)
        return
    names, marks = Signals._fields, reading.marks()
    rows = [row for row in reading.read_rows(SIGNALS) if row["draft"] in marks]
    columns = dict(zip(names, np.array([row["signals"] for row in rows]).T, strict=True))
    worth = np.array([WORTH[marks[row["draft"]]] for row in rows])
    corpus, prompts = (np.array([row[name] for row in rows]) for name in ("corpus", "prompt"))
    columns["has_blank"] *= corpus != "wmt24_games"  # Its reader takes blanks for real values.
    prompts = np.unique(prompts, return_inverse=True)[1]
    closeness = np.array([row["closeness"] for row in rows], float)
    weights = Weights.shipped().model_dump() | fit(columns, worth, prompts, closeness)
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n")

    merit, log_odds = np.zeros((2, len(rows)))
    for train, held_out in GroupKFold(5).split(worth, groups=prompts):
        part = fit(
            {n: c[train] for n, c in columns.items()},
            worth[train],
            prompts[train],
            closeness[train],
        )
        merit[held_out] = applied(part["choice"], columns)[held_out]
        log_odds[held_out] = applied(part["confidence"], columns)[held_out]
    merit -= 100 * np.array([not row["is_safe"] for row in rows])
    for name in np.unique(corpus):
        groups = (np.flatnonzero(prompts == each) for each in np.unique(prompts[corpus == name]))
        chosen = np.array([group[merit[group].argmax()] for group in groups])
        sent, surest = worth[chosen] == 2, np.argsort(-log_odds[chosen])[: len(chosen) // 3]
        print(
            f"{name}, cross-validated on {len(chosen)} prompts: send {sent.mean():.0%}, wrong "
            f"{(worth[chosen] == 0).mean():.0%}, of the surest third {sent[surest].mean():.0%}, "
            f"AUC of the confidence {roc_auc_score(sent, log_odds[chosen]):.2f}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
