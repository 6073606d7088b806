"""Train a persona model on Friends, and measure it on its leads and on speakers it never saw.

    python benchmarks/personas/run.py DATA_FOLDER [--split validation] [--work DIR]

DATA_FOLDER holds personas/. Each result is printed as a line of JSON. Validation has other seasons,
minor characters and speakers than the test.
"""

import argparse
import json
import shutil
import time
from itertools import chain
from pathlib import Path

import corpora
import enrolment

import wellspoken
from wellspoken.cli.process import tune_for_models
from wellspoken.personas.storage import load_model


def friends_model(work):
    """No part of it hears the minor characters who are to be enrolled."""
    folder, started = work / "models" / "friends", time.process_time()
    if not (folder / "persona.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        unheard = wellspoken.ReadOptions(skip_speakers=tuple(chain(*enrolment.MINOR.values())))
        wellspoken.train_personas(
            work / "friends", folder, speakers=corpora.LEADS, read_options=unheard
        )
        report("training", {"cpu_seconds": round(time.process_time() - started)})
    return folder


def report(measure, figures):
    print(json.dumps({"measure": measure} | figures), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--work", type=Path, default=Path("runs/personas"))
    options = parser.parse_args()
    tune_for_models()
    corpora.write_all(options.data, options.work)
    folder, split = friends_model(options.work), options.split
    personas, model = wellspoken.load_personas(folder), load_model(folder)
    for size in (8, 32):
        scores = personas.evaluate(options.work / "friends" / f"{split}.csv", snippets=size)
        del scores["labels"], scores["confusion"]
        report("leads", {"split": split} | scores)
    report("minor", {"split": split} | enrolment.minor(model, options.work / "friends", split))
    for show, ranks in enrolment.SHOWS[split].items():
        scores = enrolment.other_show(model, corpora.rows_of(options.data, show), ranks)
        report(show, {"split": split} | scores)


if __name__ == "__main__":
    main()
