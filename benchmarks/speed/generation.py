"""Replying with 8-bit weights: its speed beside llama.cpp's, and how close it stays to float32.

    python benchmarks/speed/generation.py speed MODEL TEST_FILE [--repeats 3]
    python benchmarks/speed/generation.py agreement MODEL TEST_FILE [--prompts 48]

`speed` needs `pip install llama-cpp-python`, which compiles llama.cpp for this processor. Each
prompt is from the middle of another chat. Every system reads it from the start, and then writes
the same number of tokens, greedily. The result is added to results/generation.jsonl.
"""

import argparse
import json
import os
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch

import wellspoken
from wellspoken.cli.process import tune_for_models
from wellspoken.data import read_corpus
from wellspoken.generation import prefix_cache
from wellspoken.generation.int8 import Int8Cache
from wellspoken.generation.run_decoder import open_decoder
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import reply_log_probs

RESULTS = Path(__file__).parents[1] / "results/generation.jsonl"
PROMPT_TOKENS, NEW_TOKENS, CHATS = 128, 32, (1, 8)


class LlamaCpp:
    """Has `logits` and `advance`, as our caches do, and its own defaults but for what is named."""

    def __init__(self, model, flash_attention, prompts):
        import llama_cpp

        self.api, options = llama_cpp, llama_cpp.llama_context_default_params()
        options.n_threads = options.n_threads_batch = torch.get_num_threads()
        options.n_seq_max, options.n_ctx = len(prompts), 256 * len(prompts)
        options.flash_attn_type = flash_attention
        self.context = llama_cpp.llama_init_from_model(model.model, options)
        self.size, self.lengths = model.n_vocab(), [0] * len(prompts)
        self.batch = llama_cpp.llama_batch_init(sum(map(len, prompts)), 0, 1)
        self.read(prompts)

    def advance(self, _, chosen):
        self.read(chosen[:, None].tolist())

    def read(self, rows):
        batch, place, ends = self.batch, 0, []
        for row, tokens in enumerate(rows):
            for token in tokens:
                batch.token[place], batch.pos[place] = token, self.lengths[row]
                batch.seq_id[place][0], batch.n_seq_id[place], batch.logits[place] = row, 1, False
                self.lengths[row] += 1
                place += 1
            batch.logits[place - 1] = True
            ends.append(place - 1)
        batch.n_tokens = place
        assert self.api.llama_decode(self.context, batch) == 0
        logits = (self.api.llama_get_logits_ith(self.context, end) for end in ends)
        self.logits = torch.tensor(
            np.stack([np.ctypeslib.as_array(e, [self.size]) for e in logits])
        )

    def __del__(self):
        self.api.llama_free(self.context)


def timed(start, prompts):
    """Tokens a second, in reading the prompts and in writing."""
    began = time.perf_counter()
    cache, rows = start(prompts), torch.arange(len(prompts))
    read = time.perf_counter()
    for _ in range(NEW_TOKENS):
        cache.advance(rows, cache.logits.argmax(1))
    written = len(prompts) * NEW_TOKENS / (time.perf_counter() - read)
    return sum(map(len, prompts)) / (read - began), written


def speed(options, decoder, prompts, _):
    from llama_cpp import Llama

    model = decoder.sampler.model
    prefix_cache._of_models[model] = prefix_cache.PrefixCache(0)
    with TemporaryDirectory() as folder:
        gguf = wellspoken.export(options.model, "gguf", Path(folder, "q8"), quantize="q8_0")
        theirs = Llama(str(gguf / "model.gguf"), n_ctx=32, use_mmap=False, verbose=False)
    systems = {"wellspoken": partial(Int8Cache, model)}
    systems |= {
        "llama.cpp" + " flash" * flash: partial(LlamaCpp, theirs, flash) for flash in (0, 1)
    }
    runs = {(name, chats): [] for chats in CHATS for name in systems}
    for _ in range(options.repeats):
        for (name, chats), rates in runs.items():
            rates.append(timed(systems[name], prompts[:chats]))
    for (name, chats), rates in runs.items():
        reads, writes = (round(median(each), 1) for each in zip(*rates, strict=True))
        yield {"system": name, "chats": chats, "reads": reads, "writes": writes, "runs": rates}


def agreement(options, decoder, prompts, replies):
    """The loss is that of people's replies, in nats a token."""
    samplers = decoder.sampler, open_decoder(options.model, "float32").sampler
    decoding, exact = (
        wellspoken.Decoding(max_new_tokens=NEW_TOKENS),
        Backbone(samplers[1].model, True),
    )
    ours, theirs = (each.sample(prompts, decoding) for each in samplers)
    pairs, tokens = list(zip(prompts, replies, strict=True)), sum(map(len, replies))
    rounded = sum(Int8Cache(samplers[0].model, [p]).log_probs(r).sum().item() for p, r in pairs)
    unrounded = sum(reply_log_probs(exact, [p], [r]).item() for p, r in pairs)
    yield {
        "prompts": len(prompts),
        "same_replies": sum(one == other for one, other in zip(ours, theirs, strict=True)),
        "loss_int8": round(-rounded / tokens, 4),
        "loss_float32": round(-unrounded / tokens, 4),
    }


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "agreement"])
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--prompts", type=int, default=48)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tune_for_models()
    decoder, chats = open_decoder(options.model, "int8"), read_corpus(options.data).conversations
    pairs = [each[len(each) // 2] for chat in chats if (each := chat.pairs())][: options.prompts]
    prompts = [decoder.renderer.prompt(pair.context, PROMPT_TOKENS).tokens for pair in pairs]
    replies = [decoder.renderer.reply(pair.reply)[:NEW_TOKENS] for pair in pairs]
    about = {"measure": options.measure, "model": "/".join(Path(options.model).parts[-2:])}
    about |= {"threads": torch.get_num_threads(), "spin": os.environ.get("GOMP_SPINCOUNT")}
    measure = speed if options.measure == "speed" else agreement
    for row in measure(options, decoder, prompts, replies):
        print(line := json.dumps(about | row))
        with RESULTS.open("a") as file:
            print(line, file=file)


if __name__ == "__main__":
    main()
