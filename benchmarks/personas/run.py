"""Train and score persona models. Run it again to go on where it stopped.

    python benchmarks/personas/run.py DATA_FOLDER [--tasks T...] [--variants V...] [--work DIR]

DATA_FOLDER holds personas/. Each result is appended to the work folder's results.jsonl.
"""

import argparse
import json
import shutil
import time
from pathlib import Path

import corpora
from enrolment import measure_enrolment

import wellspoken

TASKS = ["friends", "tropes-by-line", "tropes-by-film"]
ALONE = {"lexical": False}
VARIANTS = {
    "default": {},
    "no-attention": ALONE | {"word_attention": False, "snippet_attention": False},
    "attention": ALONE,
    "triplet-loss": ALONE | {"triplet_loss": 1},
    "knowledge-store": ALONE | {"knowledge_store": True},
    "read-write-memory": ALONE | {"read_write_memory": True},
    "pretrained": ALONE | {"encoder": "pretrained"},
    "pretrained-lexical": {"encoder": "pretrained"},
}


def measure(work, task, variant):
    folder, data, started = work / "models" / f"{task}-{variant}", work / task, time.process_time()
    cast = {"speakers": corpora.LEADS} if task == "friends" else {"labels": work / "tropes.csv"}
    if not (folder / "persona.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        wellspoken.train_personas(data, folder, min_lines=8, **cast, **VARIANTS[variant])
    result = {"task": task, "variant": variant, "cpu_seconds": time.process_time() - started}
    model = wellspoken.load_personas(folder)
    for split, size in [("validation", 8), ("test", 8), ("test", 32 if task == "friends" else 16)]:
        scores = model.evaluate(data / f"{split}.csv", snippets=size, labels=cast.get("labels"))
        result[f"{split}_{size}"] = {
            k: v for k, v in scores.items() if k not in ("labels", "confusion")
        }
    if (task, variant) == ("friends", "default"):
        result["enrolment"] = measure_enrolment(folder, data)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--work", type=Path, default=Path("runs/personas"))
    options = parser.parse_args()
    corpora.write_all(options.data, options.work)
    results = options.work / "results.jsonl"
    results.touch()
    done = {(r["task"], r["variant"]) for r in map(json.loads, results.read_text().splitlines())}
    for task in options.tasks:
        for variant in (name for name in options.variants if (task, name) not in done):
            result = measure(options.work, task, variant)
            with results.open("a") as file:
                print(json.dumps(result), file=file)


if __name__ == "__main__":
    main()
