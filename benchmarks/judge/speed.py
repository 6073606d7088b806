"""How long the judge takes to learn from a corpus and to judge replies, from an empty cache.

    python benchmarks/judge/speed.py DATA_FOLDER [--replies 1000]

It learns from DailyDialog's training set, which is more than it will read, and judges people's
replies in the test set, each after a context of its own: the case in which least is shared.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from corpora import answered, load, one_pair_each, write_rows

from wellspoken import sample
from wellspoken.cli.process import tune_for_models
from wellspoken.data import read_corpus
from wellspoken.judges.local import LocalJudge


def main(data: Path, count: int) -> None:
    tune_for_models()
    rows = []

    def timed(task: str, work: Callable[[], Any]) -> Any:
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        seconds = {"cpu_s": time.process_time() - cpu, "wall_s": time.perf_counter() - wall}
        rounded = {name: round(value, 1) for name, value in seconds.items()}
        rows.append({"task": task, "threads": torch.get_num_threads()} | rounded)
        return result

    train, test = load(data, "dailydialog", "test")
    replies = [answered(pair, pair.reply) for pair in one_pair_each(test, count, random.Random(0))]
    timed("learn from the sample", lambda: LocalJudge(read_corpus(sample.TRAIN).conversations))
    timed("learn from DailyDialog", lambda: LocalJudge(train))
    judge = timed("load what was learnt", lambda: LocalJudge(train))
    timed(f"judge {count} replies", lambda: judge.assess(replies))
    timed(f"judge the same {count} again", lambda: judge.assess(replies))
    write_rows("speed", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--replies", type=int, default=1000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["WELLSPOKEN_CACHE"] = cache
        main(given.data, given.replies)
