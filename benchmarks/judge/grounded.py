"""How well `supported` agrees with people on whether a reply is true to its source.

    python benchmarks/judge/grounded.py DATA [--split validation|people]

`people` counts the faults that it finds in people's own replies.
Validation is BEGIN's dev split, every third of MTRAG's
conversations, a sample of DSTC9 and FloDial's validation chats; the test is the rest, less DSTC9.
Each true reply gets one edit by rule, and no one has checked that every edit makes it false.
"""

import argparse
import gzip
import json
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import regex
from corpora import RESULTS, answered, write_rows
from scipy.stats import bootstrap, spearmanr
from sklearn.metrics import roc_auc_score

from wellspoken.data import pairs_of, read_corpus
from wellspoken.generation.reply import Reply
from wellspoken.judges.support import Support
from wellspoken.judges.support.claims import claims_of
from wellspoken.text.words import words

CORPORA = {
    "abcd/validation.jsonl.gz": "en",
    "wmt24_games/train.jsonl.gz": "en",
    "wmt24_games/pt_train.jsonl.gz": "pt",
    "wmt24_games/ko_train.jsonl.gz": "ko",
    "multiwoz/validation.jsonl.gz": "en",
    "dailydialog/dialogues_validation.txt": "en",
}
EDITS_OF_A_KIND = 50
NUMBER = regex.compile(r"(?<![\w.,]|^|\n)\d+(?![\w)]|[.,]\d)")
NAME = regex.compile(r"(?<=\p{Ll},? )\p{Lu}\p{Ll}{2,}\b")
NEGATION = regex.compile(r"\b(is|are|was|were|can|will|should|does|do)( not\b| ?n['’]t\b)?(?= \w)")
STEPS = dict(
    pair.split("/")
    for pair in "before/after enable/disable open/close add/remove connect/disconnect plug/unplug "  # noqa: SIM905
    "install/uninstall tighten/loosen replace/keep start/stop increase/decrease create/delete "
    "fill/drain push/pull clean/replace check/ignore".split()
)
STEPS = {second: first for first, second in STEPS.items()} | STEPS
STEP = regex.compile(rf"\b(?:{'|'.join(STEPS)})\b", regex.IGNORECASE)

Rated = list[tuple[str, Reply, float]]  # An id, the reply, and people's rating of it.


def rated_sets(data: Path, split: str) -> dict[str, Rated]:
    mtrag, begin, dstc9 = (
        _rows(data / "ratings_grounded" / f"{name}.jsonl.gz")
        for name in ("mtrag", "begin", "dstc9_track1")
    )
    is_test = split == "test"
    third = sorted({row["id"].partition("<")[0] for row in mtrag})[::3]
    mtrag = [row for row in mtrag if row["id"].startswith(tuple(third)) != is_test]
    sets = {
        "mtrag": _rated(mtrag, "faithfulness"),
        "begin": _rated([row for row in begin if (row["split"] == "test") == is_test], "score"),
    }
    if not is_test:
        sets["dstc9"] = _rated(random.Random(0).sample(dstc9, 400), "accuracy")
    return sets


def instructions(data: Path, split: str) -> Iterator[tuple[str, Reply]]:
    """FloDial's advice, each with the section of the manual that it rests on."""
    for chat in _rows(data / "flodial" / f"{split}.jsonl.gz"):
        manual = (data / "flodial" / "documents" / chat["document"]).read_text()
        sections = dict(regex.findall(r"### ([\w-]+):.*\n+(.+)", manual))
        for number, message in enumerate(chat["messages"]):
            if message.get("grounding") in sections and "?" not in message["content"]:
                source = (sections[message["grounding"]],)
                reply = Reply((), "", message["content"], knowledge=source)
                yield f"flodial-{chat['id']}-{number}", reply


def edited(reply: Reply, kind: str, draw: random.Random) -> Reply | None:
    """A number or name becomes another of the same source, which word overlap cannot see."""
    text, source = reply.reply, " ".join(reply.knowledge)
    pattern = {"negation": NEGATION, "number": NUMBER, "name": NAME, "step": STEP}[kind]
    in_questions = [range(*each.span()) for each in regex.finditer(r"[^.!?]*\?", text)]
    places = [
        match
        for match in pattern.finditer(text)
        if not any(match.start() in each for each in in_questions)
        and (kind == "negation" or match[0].lower() in words(source))
    ]
    if not places:
        return None
    old = draw.choice(places)
    if kind == "negation":
        new = old[1] if old[2] else f"{old[1]} not"
    elif kind == "step":
        new = STEPS[old[0].lower()]
        new = new.capitalize() if old[0].istitle() else new
    else:
        others = sorted(set(pattern.findall(source)) - {old[0]})
        new = draw.choice(others or [str(int(old[0]) + 2) if kind == "number" else "Morgan"])
    return replace(reply, reply=text[: old.start()] + new + text[old.end() :])


def edits(data: Path, split: str, sets: dict[str, Rated]) -> list[tuple[str, str, Reply, Reply]]:
    """(kind, id, true reply, edited reply), with no reply used twice. True is the top rating."""
    draw = random.Random(0)
    true = [
        (name, reply)
        for rated in sets.values()
        for top in [max(rating for _, _, rating in rated)]
        for name, reply, rating in rated
        if rating == top and reply.knowledge
    ]
    pool = list({r.reply: (name, r) for name, r in [*true, *instructions(data, split)]}.values())
    draw.shuffle(pool)
    made: dict[str, tuple[str, str, Reply, Reply]] = {}
    for kind in ("step", "number", "name", "negation"):
        unused = ((name, reply) for name, reply in pool if name not in made)
        fit = [(kind, n, r, spoilt) for n, r in unused if (spoilt := edited(r, kind, draw))]
        made |= {each[1]: each for each in fit[:EDITS_OF_A_KIND]}
    return list(made.values())


def word_overlap(reply: Reply) -> float:
    """The share of the reply's words that its knowledge has."""
    known = set(words(" ".join(reply.knowledge)))
    return float(np.mean([word in known for word in words(reply.reply)] or [0]))


def measure(data: Path, split: str) -> tuple[list[dict], list[dict]]:
    """The figures, and a row for each reply."""
    judges = {"supported": Support((), "en", True), "no_entailment": Support((), "en", False)}

    def scored(replies: list[Reply]) -> dict[str, list]:
        checked = {name: judge.check(replies) for name, judge in judges.items()}
        faults = [any(f.name == "contradicts" for f in c.faults) for c in checked["supported"]]
        scores = {name: [each.score for each in checked[name]] for name in judges}
        overlap = [round(word_overlap(reply), 4) for reply in replies]
        return scores | {"word_overlap": overlap, "contradicts": faults}

    figures, raw, sets = [], [], rated_sets(data, split)
    names = [*judges, "word_overlap"]
    for name, rated in sets.items():
        ids, replies, ratings = map(list, zip(*rated, strict=True))
        scores = scored(replies)
        measured, agreement = ("auc", roc_auc_score) if name == "begin" else ("spearman", _spearman)
        options = {"paired": True, "n_resamples": 300, "method": "percentile", "rng": 0}
        interval = bootstrap((ratings, scores["supported"]), agreement, **options)
        figures.append(
            {"set": name, "replies": len(ids), "measure": measured}
            | {each: round(agreement(ratings, scores[each]), 3) for each in names}
            | {"interval": np.round(interval.confidence_interval, 3).tolist()}
        )
        if name == "begin":  # It rates a bare question as not attributable, and we score it 1.
            claiming = [bool(claims_of(reply.reply)) for reply in replies]
            ratings_left = np.compress(claiming, ratings)
            figures.append(
                {"set": "begin, with a claim", "replies": len(ratings_left), "measure": measured}
                | {
                    each: round(agreement(ratings_left, np.compress(claiming, scores[each])), 3)
                    for each in names
                }
            )
        raw.append({"set": name, "id": ids, "rating": ratings} | scores)
    kinds, ids, true, spoilt = map(list, zip(*edits(data, split, sets), strict=True))
    before, after = scored(true), scored(spoilt)
    raw.append({"set": "edits", "id": ids, "kind": kinds, "true": before, "edited": after})
    for kind in ("all", *dict.fromkeys(kinds)):
        chosen = np.array([kind in ("all", each) for each in kinds])
        shares = {each: np.less(after[each], before[each]) for each in names}
        shares |= {"true_faulted": before["contradicts"], "edited_faulted": after["contradicts"]}
        figures.append(
            {"set": f"edits: {kind}", "replies": int(chosen.sum()), "measure": "share below"}
            | {each: round(np.asarray(v)[chosen].mean(), 3) for each, v in shares.items()}
        )
    return figures, raw


def peoples_faults(data: Path) -> list[dict]:
    """How often people's own replies are faulted, in the last fifth of each file's chats."""
    rows = []
    for name, language in CORPORA.items():
        chats = read_corpus(data / name).conversations
        cut = len(chats) * 4 // 5
        pairs = pairs_of(chats[cut:])
        pairs = random.Random(0).sample(pairs, min(len(pairs), 1000))
        support = Support(chats[:cut], language, True)
        start = time.process_time()  # Only telling with an empty cache.
        checked = support.check([answered(pair, pair.reply) for pair in pairs])
        row = {"set": name, "replies": len(pairs), "cpu_s": round(time.process_time() - start, 1)}
        for fault in ("contradicts", "invented"):
            row[fault] = sum(any(f.name == fault for f in each.faults) for each in checked)
        rows.append(row | {"mean_score": round(np.mean([each.score for each in checked]), 3)})
    return rows


def _spearman(first: list[float], second: list[float]) -> float:
    return spearmanr(first, second).statistic


def _rated(rows: list[dict], rating: str) -> Rated:
    return [
        (
            f"{row['id']} {row['system']}",
            Reply(tuple(row["context"]), "", row["reply"], knowledge=tuple(row["knowledge"])),
            row[rating],
        )
        for row in rows
    ]


def _rows(path: Path) -> list[dict]:
    with gzip.open(path, "rt") as lines:
        return list(map(json.loads, lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("validation", "test", "people"), default="test")
    given = parser.parse_args()
    if given.split == "people":
        figures = peoples_faults(given.data)
    else:
        figures, raw = measure(given.data, given.split)
        rows = "".join(json.dumps(row) + "\n" for row in raw)
        (RESULTS / f"judge-grounded-{given.split}-replies.jsonl").write_text(rows)
    write_rows(f"grounded-{given.split}", figures)
