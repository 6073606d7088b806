"""Trained reply tokens per second and peak memory, for wellspoken and TRL's SFTTrainer.

    python benchmarks/speed/training.py DAILYDIALOG_FOLDER [SYSTEM...] [--repeats 3]

Each system trains for one epoch on the same conversations, in a process of its own, with the same
model, precision, optimiser, schedule and mean size of an update. The clock starts after the
first update. Without a system named, all run; those whose library is missing are left out.
"""

import argparse
import json
import subprocess
import sys
from importlib.util import find_spec
from statistics import median

SYSTEMS = {
    "trl-defaults": {},
    "trl-grouped": {
        "activation_checkpointing": False,
        "train_sampling_strategy": "group_by_length",
    },
    "trl-padding-free": {"activation_checkpointing": False, "padding_free": True},
    "trl-packed": {"activation_checkpointing": False, "packing": True},
    "trl-one-by-one": {"activation_checkpointing": False, "accumulate": True},
    "trl-lora": {"activation_checkpointing": False, "packing": True, "lora": True},
    "mle": {"objective": "mle"},
    "attribute": {"objective": "attribute", "settings": {"warm_up": 0}},
    "attribute-lora": {"objective": "attribute", "settings": {"warm_up": 0}, "lora": True},
    "wellspoken": {"objective": "wellspoken"},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("systems", nargs="*")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--conversations", type=int, default=40)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--validate", action="store_true", help="Add the final validation loss.")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        from trainers import measure

        print(json.dumps(measure(options, options.child, SYSTEMS[options.child])))
        return

    available = [name for name in SYSTEMS if find_spec("trl") or not name.startswith("trl")]
    runs = {name: [] for name in options.systems or available}
    for repeat in range(options.repeats):
        given = [each for each in sys.argv if each != "--validate" or repeat == 0]
        for name, results in runs.items():
            command = [sys.executable, *given, "--child", name]
            printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            results.append(json.loads(printed.splitlines()[-1]))
            print(name, results[-1], file=sys.stderr)
    medians = {
        name: {key: median(run[key] for run in results if key in run) for key in results[0]}
        for name, results in runs.items()
    }
    settings = {key: value for key, value in vars(options).items() if key not in ("data", "child")}
    print(json.dumps({"settings": settings, "medians": medians, "runs": runs}, indent=1))


if __name__ == "__main__":
    main()
