"""The speed, memory and validation loss of one epoch, by either library."""

import resource
import tempfile
import time
from collections import Counter
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy, logsigmoid
from torch.optim.optimizer import register_optimizer_step_post_hook
from trainers import BETA, examples_of, pair_records, with_trl, with_wellspoken

from wellspoken.data import Conversation, read_corpus
from wellspoken.data.preferences import read_preferences
from wellspoken.models.hardware import best_device, dtype_of
from wellspoken.models.kernels.matmul import product
from wellspoken.models.loading import load_model, load_tokenizer
from wellspoken.models.memory import release_memory
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import Example
from wellspoken.rendering.renderer import Renderer


class Clock:
    """Counts time and tokens from the end of the first update, or `from_start`, to the last's."""

    def __init__(self, from_start):
        self.ticks, self.counts, self.peaks = [], Counter(), []
        self.from_start = from_start

    def count(self, **tokens):
        if self.from_start and not self.ticks:
            self.ticks.append(time.perf_counter())
        if self.ticks:
            self.counts.update(tokens)

    def tick(self, *_):
        if torch.cuda.is_available():
            torch.cuda.synchronize()
            self.peaks.append(torch.cuda.max_memory_allocated() / 1e9)
        else:
            self.peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
        self.ticks.append(time.perf_counter())


def measure(options, name, settings):
    train = as_chats(Path(options.data, "dialogues_train.txt"), options.conversations)
    valid = as_chats(Path(options.data, "dialogues_validation.txt"), options.validate or 2)
    # What a pair costs depends on its prompt's share, so both libraries are timed on all of them.
    clock = Clock(from_start=settings.get("pairs", False))
    trainer = with_trl if name.startswith("trl") else with_wellspoken
    with register_optimizer_step_post_hook(clock.tick), tempfile.TemporaryDirectory() as folder:
        model = trainer(options, dict(settings), train, valid, clock, Path(folder))
    seconds = clock.ticks[-1] - clock.ticks[0]
    result = {f"{kind}_per_second": count / seconds for kind, count in clock.counts.items()}
    result |= {
        "seconds_per_update": seconds / (len(clock.ticks) - 1),
        "updates": len(clock.peaks),
        "peak_gb": clock.peaks[-1],
    }
    for percent in (10, 25, 50, 75):
        result[f"peak_gb_at_{percent}_percent"] = clock.peaks[len(clock.peaks) * percent // 100]
    if not (settings.get("lora") or settings.get("pairs") or model.config.is_encoder_decoder):
        result |= _shares_of_the_limit(model, result, dtype_of(options.precision))
    if options.validate:
        loss = _pair_loss if settings.get("pairs") else _likelihood_loss
        result["validation_loss"] = loss(_plain_copy(model, options.model), options.model, valid)
    return result


def as_chats(file, size):
    """Evenly spaced dialogues, with the second speaker as the assistant."""
    dialogues = read_corpus(file).conversations
    chosen = dialogues[:: len(dialogues) // size][:size]
    return [Conversation(each.turns[: len(each.turns) // 2 * 2]) for each in chosen]


def _shares_of_the_limit(model, rates, dtype):
    """Six operations for each weight and token, and the output layer at reply tokens only."""
    limit = _best_gflops(dtype, model.config.hidden_size)
    head = model.get_output_embeddings().weight.numel() * rates["reply_tokens_per_second"]
    body = model.num_parameters(exclude_embeddings=True)
    body -= 0 if model.config.tie_word_embeddings else model.get_output_embeddings().weight.numel()
    return {"limit_gflops": limit} | {
        f"share_by_{kind}": 6 * (body * rates[f"{kind}_per_second"] + head) / 1e9 / limit
        for kind in ("tokens", "distinct_tokens")
        if f"{kind}_per_second" in rates
    }


def _best_gflops(dtype, width):
    """The machine's limit: the best of twenty large square products, by either library."""
    size = min(8192 if torch.cuda.is_available() else 2048, 16 * width)  # Small for a toy model.
    matrix, times = torch.randn(size, size, device=best_device()).to(dtype), []
    for multiply in [torch.matmul, product] * 10:
        started = time.perf_counter()
        float(multiply(matrix, matrix.T)[0, 0])
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times) / 1e9


def _plain_copy(model, name):
    """The trained weights in float32, in a model that neither library has touched."""
    release_memory()
    trained = model.float().merge_and_unload() if hasattr(model, "merge_and_unload") else model
    copy = load_model(name, torch.bfloat16)  # Only its layers are wanted.
    copy.load_state_dict(trained.state_dict(), assign=True)
    return copy.to(best_device())


@torch.no_grad()
def _nats(model, example):
    batch = collate([example]).to(best_device())
    logits = model(batch.tokens, logits_to_keep=batch.position - 1).logits[0]
    return cross_entropy(logits, batch.targets, reduction="sum")


def _likelihood_loss(model, name, conversations):
    examples = examples_of(name, conversations)
    nats = sum(float(_nats(model, each)) for each in examples)
    return nats / sum(each.reply_tokens for each in examples)


def _pair_loss(model, name, conversations):
    reference, renderer = load_model(name).to(best_device()), Renderer(load_tokenizer(name), False)

    def gain(pair, reply):
        prompt = renderer.prompt(pair.prompt.messages, 960).tokens
        example = Example.of(prompt, renderer.reply(reply))
        return _nats(reference, example) - _nats(model, example)

    pairs = read_preferences(pair_records(conversations))
    margins = torch.stack([gain(each, each.chosen) - gain(each, each.rejected) for each in pairs])
    return -float(logsigmoid(BETA * margins).mean())
