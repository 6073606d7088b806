"""Time and memory to read and prepare DailyDialog, and a corpus ten times its size.

    python benchmarks/speed/preparation.py TRAIN_FILE [--objective NAME] [--model M] [--vectors V]

The large corpus is ten copies whose turns each get a word of their own copy, so that no cache
sees a text twice. Each size runs in a new process with an empty cache.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COPY_WORDS = ["well", "so", "oh", "now", "look", "say", "hey", "right", "okay", "listen"]


def prepare(file, options):
    from accelerate import PartialState

    from wellspoken.data import ReadOptions, hold_out, read_corpus
    from wellspoken.runs.folder import RunFolder
    from wellspoken.runs.resuming import describe
    from wellspoken.training import batch_sampler
    from wellspoken.training.data import TrainingData
    from wellspoken.training.pipeline import prepare_run
    from wellspoken.training.recipes import make_config

    PartialState()
    given = {key: getattr(options, key) for key in ("model", "objective", "vectors")}
    started = time.process_time(), time.perf_counter()
    train, valid = hold_out(read_corpus(file).conversations, seed=0)
    describe(train)
    read = TrainingData(train, valid, (), ReadOptions(redact=False), {})
    run = prepare_run(make_config(None, given), RunFolder("unused"), read)
    batch_sampler.plan(run.data.train.examples, run.config, 1, 1)
    examples = [*run.data.train.examples, *run.data.valid.examples]
    return {
        "replies": sum(len(each.spans) for each in examples),
        "cpu_seconds": time.process_time() - started[0],
        "seconds": time.perf_counter() - started[1],
        "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--objective", default="ranked")
    parser.add_argument("--vectors")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(prepare(options.child, options)))
        return
    text, results = options.data.read_text(encoding="utf-8"), {}
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "dialogues.txt")
            marked = (text.replace("__eou__", f"{word} __eou__") for word in COPY_WORDS[:copies])
            file.write_text("".join(marked), encoding="utf-8")
            command = [sys.executable, *sys.argv, "--child", file]
            empty_cache = os.environ | {"WELLSPOKEN_CACHE": folder}
            results[f"x{copies}"] = json.loads(subprocess.check_output(command, env=empty_cache))
    results["time_ratio"] = results["x10"]["seconds"] / results["x1"]["seconds"]
    print(json.dumps({"objective": options.objective, **results}, indent=1))


if __name__ == "__main__":
    main()
