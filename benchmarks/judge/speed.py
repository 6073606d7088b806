"""How long the judge takes from an empty cache, beside an earlier version's.

    python benchmarks/judge/speed.py DATA_FOLDER [--earlier CHECKOUT] [--replies 1000]

It learns from 100 of DailyDialog's validation chats, and judges people's replies in the test set,
each after a context of its own: the case in which least is shared. CHECKOUT is one of df1a8d3.
"""

import argparse
import multiprocessing
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

CHATS = 100


def measure(data: Path, count: int, cache: str, checkout: Path | None) -> dict:
    """In a new process, as it chooses which `wellspoken` is imported."""
    os.environ["WELLSPOKEN_CACHE"] = cache
    if checkout:
        sys.path.insert(0, str(checkout / "src"))
    from corpora import answered, one_pair_each

    from wellspoken.cli.process import share_cores, tune_for_models
    from wellspoken.data import read_corpus

    share_cores()
    tune_for_models()
    module = import_module("wellspoken.evaluation.judge" if checkout else "wellspoken.judges.local")
    known, test = (
        read_corpus(data / "dailydialog" / f"dialogues_{split}.txt").conversations
        for split in ("validation", "test")
    )
    replies = [answered(pair, pair.reply) for pair in one_pair_each(test, count, random.Random(0))]
    row = {
        "version": "earlier" if checkout else "this",
        "replies": count,
        "threads": import_module("torch").get_num_threads(),
    }

    def timed(task, work):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        seconds = {"cpu_s": time.process_time() - cpu, "wall_s": time.perf_counter() - wall}
        row[task] = {name: round(value, 1) for name, value in seconds.items()}
        return result

    judge = timed("load_and_learn", lambda: module.LocalJudge(known[:CHATS]))
    timed("judge", lambda: judge.assess(replies))
    timed("judge_again", lambda: judge.assess(replies))
    return row


def main(data: Path, earlier: Path | None, replies: int) -> None:
    from corpora import write_rows

    rows, fresh = [], multiprocessing.get_context("spawn")
    for checkout in [earlier, None] if earlier else [None]:
        with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, fresh) as process:
            rows.append(process.submit(measure, data, replies, cache, checkout).result())
    if earlier:
        before, now = (row["judge"] for row in rows)
        rows[1]["times_as_fast"] = {clock: round(before[clock] / now[clock], 2) for clock in now}
    write_rows("speed", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--earlier", type=Path, metavar="CHECKOUT")
    parser.add_argument("--replies", type=int, default=1000)
    main(**vars(parser.parse_args()))
