"""Train persona models on Friends and on IRC, and measure them, mostly on speakers never seen.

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

IRC_REGULARS, IRC_DAYS = 40, 16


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


def irc_model(authors, work):
    """A small model, of the training authors who came on the most days."""
    folder = work / "models" / "irc"
    if not (folder / "persona.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        regulars = sorted(authors, key=lambda name: -len(authors[name]))[:IRC_REGULARS]
        rows = [
            {"conversation_id": f"{name} {number}", "speaker": name, "text": line}
            for name in regulars
            for number, day in enumerate(authors[name][:IRC_DAYS])
            for line in day[: corpora.IRC_LINES]
        ]
        wellspoken.train_personas(rows, folder, speakers=regulars[1:9], epochs=1, streams=["own"])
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
    authors, split = corpora.irc_authors(options.data), options.split
    of_irc = load_model(irc_model(authors["train"], options.work))
    report("ubuntu_irc", {"split": split} | enrolment.another_day(of_irc, authors[split]))
    folder = friends_model(options.work)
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
