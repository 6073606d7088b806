"""Which prompts are answered together: as many as is quick, within a budget of memory."""

from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from sys import maxsize
from typing import Any, NamedTuple, Self

from wellspoken.generation.kv_cache import KVCache, Prompts
from wellspoken.models.loading import rope_switch
from wellspoken.models.memory import device_memory

_MOST_ROWS_AND_TOKENS = {"cpu": (128, 8192)}
_MOST_ROWS_AND_TOKENS_ELSEWHERE = (1024, 65536)
# Not what is free now, since batches decide what a seed draws.
_BYTES_ON_A_CPU, _GPU_PARTS = 2**30, 8


class Budget(NamedTuple):
    rows: int
    tokens: int  # Beyond these, a batch is no quicker.
    cached: int  # Tokens whose keys and values fit.
    spread: int  # Tokens that fit one layer's attention, with each shared opening repeated.

    @classmethod
    def of(cls, model: Any) -> Self:
        device, config = model.device, model.config.get_text_config()
        rows, tokens = _MOST_ROWS_AND_TOKENS.get(device.type, _MOST_ROWS_AND_TOKENS_ELSEWHERE)
        memory = _BYTES_ON_A_CPU if device.type == "cpu" else device_memory(device) // _GPU_PARTS
        states = config.hidden_size * model.dtype.itemsize
        heads = getattr(config, "num_attention_heads", 1)
        layers = getattr(config, "num_hidden_layers", 1)
        keys = states * (getattr(config, "num_key_value_heads", None) or heads) / heads
        # Choosing a token takes a few float32 copies of its logits.
        rows = min(rows, int(memory / (16 * config.vocab_size)))
        return cls(rows, tokens, int(memory / (2 * layers * keys)), int(memory / (4 * states)))


def batches(
    model: Any, prompts: Prompts, new_tokens: int, beams: int, layout: type[KVCache]
) -> Iterator[list[int]]:
    budget, switch = Budget.of(model), rope_switch(model.config)
    together = {n: p for n, p in enumerate(prompts) if not switch or len(p) + new_tokens <= switch}
    yield from ([number] for number in range(len(prompts)) if number not in together)
    numbers, rest = list(together), list(together.values())
    if beams > 1 or not layout.shares_openings:
        groups = _by_length(rest, budget, new_tokens, beams)
    elif layout.copies_openings:
        groups = by_opening(rest, budget._replace(tokens=maxsize, spread=budget.cached), new_tokens)
    else:
        groups = by_opening(rest, budget, new_tokens)
    yield from ([numbers[each] for each in group] for group in groups)


def _by_length(prompts: Prompts, budget: Budget, reply: int, beams: int) -> Iterator[list[int]]:
    """Longest first, so that lack of memory shows at once."""
    waiting = sorted(range(len(prompts)), key=lambda index: -len(prompts[index]))
    while waiting:
        length = len(prompts[waiting[0]])
        quick, fitting = budget.tokens // (length + reply // 4), budget.cached // (length + reply)
        size = max(min(budget.rows, quick, fitting) // beams, 1)
        yield waiting[:size]
        del waiting[:size]


def by_opening(prompts: Prompts, budget: Budget, reply: int) -> Iterator[list[int]]:
    """In sorted order, neighbours share their openings, which are cached once."""
    batch: list[int] = []
    added = longest = 0
    for index in sorted(range(len(prompts)), key=lambda index: list(prompts[index])):
        prompt, rows = prompts[index], len(batch) + 1
        if batch:
            added += len(prompt) - sum(takewhile(bool, map(eq, prompts[batch[-1]], prompt)))
        longest = max(longest, len(prompt))
        # Every row attends to the whole of a shared cache, so it is kept smaller.
        is_slow = rows > budget.rows or added > budget.tokens // 4
        is_large = longest + added + rows * reply > budget.cached or rows * longest > budget.spread
        if batch and (is_slow or is_large):
            yield batch
            batch, added, longest = [], 0, len(prompt)
        batch.append(index)
    if batch:
        yield batch
