"""Greedy replies in float32: wellspoken against `generate` on batches of 32 in file order.

python benchmarks/speed/generation.py RUN TEST_FILE [--limit N] [--repeats 3]

Both are timed from the file to the replies' text. The second path takes nothing from wellspoken
but the reading of the file and the prompts' tokens.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import median

import torch
from transformers import AutoTokenizer

import wellspoken
from wellspoken.cli.process import tune_for_models
from wellspoken.data import pairs_of, read_corpus
from wellspoken.models.hardware import best_device
from wellspoken.models.loading import load_model, position_limit, stated_reply_length
from wellspoken.models.renderer import Renderer


def with_transformers(model, tokenizer, prompts):
    replies = []
    for start in range(0, len(prompts), 32):
        batch = tokenizer.pad({"input_ids": prompts[start : start + 32]}, return_tensors="pt")
        given = 0 if model.config.is_encoder_decoder else batch["input_ids"].shape[1]
        limit = stated_reply_length(model)
        written = model.generate(**batch.to(model.device), max_new_tokens=limit)[:, given:]
        replies += [text.strip() for text in tokenizer.decode(written, skip_special_tokens=True)]
    return replies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tune_for_models()
    ours, model = wellspoken.load(options.run), load_model(options.run / "model").to(best_device())
    tokenizer = AutoTokenizer.from_pretrained(options.run / "model")
    renderer = Renderer(tokenizer, model.config.is_encoder_decoder)
    room = position_limit(model.config)
    room -= 0 if renderer.encoder_decoder else stated_reply_length(model)

    def prompts():
        pairs = pairs_of(read_corpus(options.data).conversations)[: options.limit]
        return [renderer.prompt(pair.context, room).tokens for pair in pairs]

    paths = {
        "wellspoken": lambda: [
            each.reply for each in wellspoken.generate(ours, options.data, limit=options.limit)
        ],
        "transformers": lambda: with_transformers(model, tokenizer, prompts()),
    }
    seconds, replies = {name: [] for name in paths}, {}
    for _ in range(options.repeats):
        for name, path in paths.items():
            started = time.perf_counter()
            replies[name] = path()
            seconds[name].append(time.perf_counter() - started)
    result = {
        "model": model.config.model_type,
        "replies": len(replies["wellspoken"]),
        "seconds": seconds,
    }
    result["threads"] = torch.get_num_threads()
    result["speed_up"] = median(seconds["transformers"]) / median(seconds["wellspoken"])
    result["different"] = sum(a != b for a, b in zip(*replies.values(), strict=True))
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
