"""Tokens a second and peak memory in training, for wellspoken and for TRL.

    python benchmarks/speed/training.py DAILYDIALOG_FOLDER [SYSTEM...] [--repeats 3]

Each system trains for one epoch on the same conversations, in a process of its own, with the same
model, precision, optimiser, schedule and mean size of an update. The clock starts after the
first update; for pairs, before it. Without a system named, all run whose library is installed.
"""

import argparse
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import median

_QUICK = {"activation_checkpointing": False}
SYSTEMS = {
    "trl-defaults": {},
    "trl-grouped": _QUICK | {"train_sampling_strategy": "group_by_length"},
    "trl-padding-free": _QUICK | {"padding_free": True},
    "trl-packed": _QUICK | {"packing": True},
    "trl-one-by-one": _QUICK | {"accumulate": True},
    "trl-lean": {"accumulate": True},
    # Leaner still, but by another optimiser, or by weights whose rounding swallows small updates.
    "trl-lean-8-bit-adamw": {"accumulate": True, "optim": "adamw_bnb_8bit"},
    "trl-lean-16-bit-weights": {"accumulate": True, "narrow_weights": True},
    "trl-lora": _QUICK | {"packing": True, "lora": True},
    "trl-lora-one-by-one": _QUICK | {"accumulate": True, "lora": True},
    "trl-lora-padding-free": _QUICK | {"padding_free": True, "lora": True},
    "trl-lora-grouped": _QUICK | {"train_sampling_strategy": "group_by_length", "lora": True},
    "trl-pairs": _QUICK | {"pairs": True},  # Takes 25 GB on a CPU at the default sizes.
    "trl-pairs-one-by-one": _QUICK | {"pairs": True, "accumulate": True},
    "mle": {"objective": "mle"},
    "mle-lean": {"objective": "mle", "gradient_checkpointing": True},
    "mle-lora": {"objective": "mle", "lora": True, "train_markers": False},
    "pairs": {"objective": "mle", "pairs": True},
    "attribute": {"objective": "attribute", "settings": {"warm_up": 0}},
    "wellspoken": {"objective": "wellspoken"},
}


def parsed(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("systems", nargs="*")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--conversations", type=int, default=40)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--precision", choices=["float32", "bfloat16", "auto"], default="auto")
    parser.add_argument("--validate", type=int, metavar="N", help="add the loss on N conversations")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    return parser.parse_args(arguments)


def in_this_process(arguments, name):
    """Quick to start, but the peak memory is that of all that the process has done."""
    from timed_epoch import measure

    return measure(parsed(arguments), name, SYSTEMS[name])


def in_a_new_process(arguments, name):
    command = [sys.executable, __file__, *arguments, "--child", name]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def compare(arguments, measure=in_a_new_process):
    options = parsed(arguments)
    available = [name for name in SYSTEMS if find_spec("trl") or not name.startswith("trl")]
    runs = {name: [] for name in options.systems or available}
    for repeat in range(options.repeats):
        given = [*arguments, "--validate=0"] if repeat else arguments
        for name, results in runs.items():
            results.append(measure(given, name))
            print(name, results[-1], file=sys.stderr)
    medians = {
        name: {key: median(run[key] for run in results if key in run) for key in results[0]}
        for name, results in runs.items()
    }
    settings = {key: value for key, value in vars(options).items() if key not in ("data", "child")}
    settings["model"] = Path(options.model).name
    return json.dumps({"settings": settings, "medians": medians, "runs": runs}, indent=1)


if __name__ == "__main__":
    arguments = sys.argv[1:]
    child = parsed(arguments).child
    print(json.dumps(in_this_process(arguments, child)) if child else compare(arguments))
