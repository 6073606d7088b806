"""A run's time and peak memory, from reading to export, beside what `--dry-run` said they would be.

    python benchmarks/speed/costs.py DATA RUN --model M [flags of `train`]

Each is a process of its own, and redacts nothing. Memory is resident memory, mapped files included.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}


def estimated(command):
    text = subprocess.run(
        [*command, "--dry-run"], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    amount, unit = re.search(r"Time: +about (\S+) (\w+)", text).groups()
    memory = re.search(r"Peak memory: +about (\S+) GB", text)[1]
    return {
        "estimated_seconds": round(float(amount) * SECONDS[unit]),
        "estimated_gb": float(memory),
    }


def measured(command):
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    assert status == 0
    seconds, gigabytes = time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9
    return {"seconds": round(seconds), "gb": round(gigabytes, 2)}


if __name__ == "__main__":
    data, run, *flags = sys.argv[1:]
    command = [sys.executable, "-m", "wellspoken", "train", data, "--out", run, *flags]
    command.append("--no-redact")
    row = {"data": Path(data).name, "flags": " ".join(flags)}
    row |= {"threads": os.environ.get("OMP_NUM_THREADS")} | estimated(command) | measured(command)
    log = map(json.loads, Path(run, "logs/likelihood.jsonl").read_text().splitlines())
    row["validation_nll"] = [round(each["eval_nll"], 3) for each in log if "eval_nll" in each]
    print(json.dumps(row))
