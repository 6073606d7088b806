"""The GPU tests, and wellspoken beside TRL on random weights of real sizes. Downloads nothing.

    python benchmarks/speed/gpu.py OUT_FOLDER [--tiny]

Each result is written as it arrives, and what is not done in ten minutes is named and left. The
real sizes need 80 GB on the GPU and 20 GB of disk. `--tiny` tries the script itself on any device,
with all trials in one process.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ["HF_HUB_OFFLINE"] = "1"  # Read at import.

import torch
import training
from shapes import SHAPES, TINY, config_of
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

from wellspoken.models.hardware import best_device

HERE, SECONDS = Path(__file__).parent, 590
TRIALS = {
    "full": ("SmolLM2-1.7B", "mle", "trl-packed"),
    "lora": ("Llama-3.1-8B", "mle-lora", "trl-lora"),
    "pairs": ("SmolLM2-1.7B", "pairs", "trl-pairs"),
}
WORDS = [f"w{number}" for number in range(1000)]
MARKERS = ["<end>", "<unknown>", "<user>", "<assistant>", "<system>"]
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}> {{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)


def write_dialogues(folder):
    """Random words, in DailyDialog's layout and at about its lengths."""
    draw = random.Random(0)

    def dialogue():
        turns = (draw.choices(WORDS, k=draw.randint(4, 30)) for _ in range(draw.randint(2, 14)))
        return "".join(" ".join(turn) + " __eou__ " for turn in turns) + "\n"

    for split in ("train", "validation"):
        (folder / f"dialogues_{split}.txt").write_text("".join(dialogue() for _ in range(500)))


def write_model(folder, shape):
    vocabulary = {word: number for number, word in enumerate(MARKERS + WORDS)}
    words = Tokenizer(models.WordLevel(vocabulary, "<unknown>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.add_special_tokens(MARKERS)
    PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<end>", pad_token="<end>", chat_template=TEMPLATE
    ).save_pretrained(folder)
    config = config_of(shape, eos_token_id=0, pad_token_id=0)
    with best_device():
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    torch.cuda.empty_cache()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tiny", action="store_true")
    options, deadline = parser.parse_args(), time.monotonic() + SECONDS
    if not (options.tiny or torch.cuda.is_available()):
        raise SystemExit("There is no GPU. --tiny tries this script without one.")
    options.out.mkdir(parents=True, exist_ok=True)

    def succeeds(file, *arguments):
        # `timeout` stops the command's own children too. To it, zero would mean no limit.
        limit = max(deadline - time.monotonic(), 0.01)
        command = map(str, ["timeout", limit, sys.executable, *arguments])
        with (options.out / file).open("w") as output:
            return subprocess.run(command, stdout=output).returncode == 0

    tests = HERE.parents[1] / "tests/test_gpu.py", "--numprocesses", 0 if options.tiny else 6
    done = {"tests": succeeds("tests.txt", "-m", "pytest", *tests)}
    sizes = ["--conversations", 8, "--batch-size", 4]
    sizes = sizes if options.tiny else ["--conversations", 320, "--batch-size", 16]
    with TemporaryDirectory() as scratch:
        write_dialogues(Path(scratch))
        for name, (shape, *systems) in TRIALS.items():
            model = Path(scratch, "tiny" if options.tiny else shape)
            if not model.exists():
                write_model(model, TINY if options.tiny else SHAPES[shape])
            arguments = scratch, *systems, "--model", model, "--repeats", 1, *sizes
            if options.tiny:
                result = training.compare(list(map(str, arguments)), training.in_this_process)
                (options.out / f"{name}.json").write_text(result)
            else:
                done[name] = succeeds(f"{name}.json", HERE / "training.py", *arguments)
    if missing := [name for name in done if not done[name]]:
        raise SystemExit(f"Failed, or ran out of time: {', '.join(missing)}.")


if __name__ == "__main__":
    main()
