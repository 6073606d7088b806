"""Writing replies token by token, a batch at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from wellspoken.generation.kv_cache import Prompts
from wellspoken.generation.readers import read
from wellspoken.models.batch import padded


class Step(NamedTuple):
    """What is known when the next token is chosen."""

    logits: Tensor  # [rows, vocabulary]
    bare_logits: Tensor | None  # the same without the context, where asked for
    history: Tensor  # [rows, length]: prompt and reply so far, padded on the left
    rows: Tensor  # which of the prompts are still being answered


def likeliest(step: Step) -> Tensor:
    return step.logits.argmax(-1)


@torch.no_grad()
def choices(
    model: Any,
    prompts: Prompts,
    stop_tokens: Collection[int],
    max_new_tokens: int,
    choose: Callable[[Step], Tensor] = likeliest,
    bare_prompt: Sequence[int] | None = None,
) -> Iterator[tuple[Tensor, Tensor]]:
    """At each step, the rows that are still writing and their tokens. Finished rows leave."""
    readers = [read(model, prompts)]
    if bare_prompt is not None:
        readers.append(read(model, [bare_prompt] * len(prompts)))
    history = padded(prompts, left=True).to(model.device)
    rows = torch.arange(len(prompts), device=model.device)
    stops = rows.new_tensor(list(stop_tokens))
    for said in range(max_new_tokens):
        logits, *bare = (reader.logits for reader in readers)
        chosen = choose(Step(logits, bare[0] if bare else None, history, rows))
        yield rows, chosen
        going = torch.isin(chosen, stops, invert=True).nonzero()[:, 0]
        if len(going) == 0 or said + 1 == max_new_tokens:
            return
        rows, chosen = rows[going], chosen[going]
        history = torch.cat([history[going], chosen[:, None]], dim=1)
        for reader in readers:
            reader.advance(going, chosen)


def decode(model: Any, prompts: Prompts, *how: Any) -> list[list[int]]:
    """The `choices` of each prompt, with the stop token if one is reached."""
    written: list[list[int]] = [[] for _ in prompts]
    for rows, chosen in choices(model, prompts, *how):
        for row, token in zip(rows.tolist(), chosen.tolist(), strict=True):
            written[row].append(token)
    return written
