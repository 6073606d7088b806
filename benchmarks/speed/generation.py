"""Replying in float32: wellspoken against `generate`, which gets its prompts sorted by length.

    python benchmarks/speed/generation.py MODEL TEST_FILE [--limit N] [--samples 8]

MODEL is a run's model folder, or any other chat model. Replies are greedy, to every turn. With
`--samples` they are drawn at temperature 1, for one turn of each conversation, so that prompts have
only their system text in common. Both sides are timed from the prompts' tokens to the replies'.
"""

import argparse
import json
import time
from functools import partial
from statistics import median

import torch

from wellspoken import Decoding
from wellspoken.cli.process import tune_for_models
from wellspoken.data import pairs_of, read_corpus
from wellspoken.generation.engine import Sampler
from wellspoken.models.hardware import best_device
from wellspoken.models.kernels.attention import try_packing
from wellspoken.models.loading import load_model, load_tokenizer
from wellspoken.rendering.renderer import Renderer

NEW_TOKENS = 48


def with_transformers(model, sampler, prompts, samples, batch_size):
    how = {"max_new_tokens": NEW_TOKENS, "eos_token_id": sampler.stop_tokens}
    how |= {"do_sample": True, "num_return_sequences": samples, "top_k": 0} if samples else {}
    pad, replies = partial(sampler.renderer.tokenizer.pad, padding_side="left"), []
    torch.manual_seed(0)
    for start in range(0, len(prompts), batch_size):
        batch = pad({"input_ids": prompts[start : start + batch_size]}, return_tensors="pt")
        given = 0 if model.config.is_encoder_decoder else batch["input_ids"].shape[1]
        for row in model.generate(**batch.to(model.device), **how)[:, given or 1 :].tolist():
            ends = [place for place, token in enumerate(row) if token in sampler.stop_tokens]
            replies.append(row[: ends[0] + 1] if ends else row)
    return replies


def with_wellspoken(sampler, prompts, samples):
    decoding = Decoding(max_new_tokens=NEW_TOKENS, temperature=float(samples > 0))
    return sampler.sample([each for each in prompts for _ in range(samples or 1)], decoding)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--limit", type=int, default=32, help="prompts")
    parser.add_argument("--samples", type=int, default=0, help="replies to each")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[16], help="for `generate`")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tune_for_models()
    ours, stock = (load_model(options.model).to(best_device()) for _ in range(2))
    try_packing(ours)
    renderer = Renderer(load_tokenizer(options.model), ours.config.is_encoder_decoder)
    sampler, conversations = Sampler(ours, renderer), read_corpus(options.data).conversations
    turns = [pairs_of([each]) for each in conversations[: options.limit]]
    pairs = [each[len(each) // 2] for each in turns] if options.samples else pairs_of(conversations)
    contexts = (pair.context for pair in pairs[: options.limit])
    prompts = sorted((renderer.prompt(each, 512).tokens for each in contexts), key=len)

    paths = {"wellspoken": partial(with_wellspoken, sampler, prompts, options.samples)}
    theirs = partial(with_transformers, stock, sampler, prompts, options.samples)
    paths |= {f"generate-{size}": partial(theirs, size) for size in options.batch_sizes}
    seconds, replies = {name: [] for name in paths}, {}
    for _ in range(options.repeats):
        for name, path in paths.items():
            started = time.perf_counter()
            replies[name] = path()
            seconds[name].append(time.perf_counter() - started)
    rates = {name: sum(map(len, replies[name])) / median(seconds[name]) for name in paths}
    best = max(rates.keys() - {"wellspoken"}, key=rates.get)
    result = {"prompts": len(prompts), "samples": options.samples, "seconds": seconds}
    result |= {"threads": torch.get_num_threads(), "tokens_per_second": rates}
    result["speed_up"] = rates["wellspoken"] / rates[best]
    if not options.samples:
        both = zip(replies["wellspoken"], replies[best], strict=True)
        result["different"] = sum(one != other for one, other in both)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
