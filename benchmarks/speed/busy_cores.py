"""Seconds for a training update with and without other programs on the cores.

    python benchmarks/speed/busy_cores.py

Each way of running is timed on an idle machine, and then beside one busy process for each core.
"""

import json
import os
import subprocess
import sys

from wellspoken.cli.process import SPIN_COUNT

WAYS = {
    "threads that spin, as by default": {},
    "threads that soon sleep, as in the command line": {"GOMP_SPINCOUNT": SPIN_COUNT},
    "one thread": {"OMP_NUM_THREADS": "1"},
}
UPDATES = """
import time, torch, transformers
torch.manual_seed(0)
config = transformers.AutoConfig.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
model, tokens = transformers.LlamaForCausalLM(config), torch.randint(1000, (1, 128))
for update in range(4):
    model(tokens, labels=tokens).loss.backward()
    started = started if update else time.perf_counter()
print((time.perf_counter() - started) / 3)
"""


def seconds(variables, busy):
    plain = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy)]
    try:
        return float(
            subprocess.check_output([sys.executable, "-c", UPDATES], env=plain | variables)
        )
    finally:
        for other in others:
            other.kill()


if __name__ == "__main__":
    for way, variables in WAYS.items():
        times = {"idle": seconds(variables, 0), "busy": seconds(variables, os.cpu_count())}
        print(json.dumps({"way": way, **times}), flush=True)
