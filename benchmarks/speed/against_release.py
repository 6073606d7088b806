"""Seconds for whole `train` and `generate` commands, today and in an earlier release.

    git worktree add RELEASE 0980e0f
    python benchmarks/speed/against_release.py RELEASE DAILYDIALOG_FOLDER [--repeats 3]

The two take turns. Both generate from one run. Today's time leaves out the validation replies,
which the release does not write.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median


def timed(checkout, *arguments):
    command = [sys.executable, "-m", "wellspoken", *map(str, arguments)]
    source = os.environ | {"PYTHONPATH": str(checkout / "src")}
    started = time.perf_counter()
    notes = subprocess.run(command, env=source, capture_output=True, text=True, check=True).stderr
    replying = re.search(r"written in ([\d.]+) of", notes)
    return time.perf_counter() - started - (float(replying[1]) if replying else 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--conversations", type=int, default=16)
    parser.add_argument("--prompts", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--train-only", action="store_true")
    options = parser.parse_args()
    checkouts = {"release": options.release, "today": Path(__file__).parents[2]}
    tasks = ["train"] if options.train_only else ["train", "generate"]
    seconds = {task: {name: [] for name in checkouts} for task in tasks}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = (options.data / "dialogues_train.txt").read_text("utf-8").splitlines(keepends=True)
        (data := folder / "dialogues.txt").write_text(
            "".join(lines[: options.conversations]), "utf-8"
        )
        train = "train", data, "--model", options.model, "--epochs", 1
        train += "--objective", "wellspoken", "--out"
        test = options.data / "dialogues_test.txt", "--limit", options.prompts
        for repeat in range(options.repeats):
            for name, checkout in checkouts.items():
                seconds["train"][name].append(timed(checkout, *train, folder / f"{name}-{repeat}"))
                if options.train_only:
                    continue
                seconds["generate"][name].append(
                    timed(checkout, "generate", folder / "release-0", *test)
                )
    ratios = {
        task: median(each["today"]) / median(each["release"]) for task, each in seconds.items()
    }
    settings = {k: v for k, v in vars(options).items() if k not in ("release", "data")}
    print(json.dumps({"settings": settings, "seconds": seconds, "today_over_release": ratios}))


if __name__ == "__main__":
    main()
