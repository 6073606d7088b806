"""Writing replies token by token, a batch at a time."""

from collections.abc import Callable, Collection, Sequence
from inspect import signature
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from wellspoken.models.backbone import decoder_start
from wellspoken.models.batch import NO_TOKEN, padded

_CACHE_NAMES = ("cache", "past_key_values")  # Releases of `transformers` differ.


class Step(NamedTuple):
    """What is known when the next token is chosen."""

    logits: Tensor  # [rows, vocabulary]
    bare_logits: Tensor | None  # the same without the context, where asked for
    history: Tensor  # [rows, length]: prompt and reply so far, padded on the left
    said: int  # how many tokens of the history are the reply's


class Written(NamedTuple):
    tokens: list[int]  # with the stop token, if one was reached
    log_probability: float


def likeliest(step: Step) -> Tensor:
    return step.logits.argmax(-1)


@torch.no_grad()
def decode(
    model: Any,
    prompts: Sequence[Sequence[int]],
    stop_tokens: Collection[int],
    max_new_tokens: int,
    choose: Callable[[Step], Tensor] = likeliest,
    bare_prompt: Sequence[int] | None = None,
) -> list[Written]:
    """Reply to each prompt. A row leaves the batch as soon as its reply has ended."""
    readers = [_Reader(model, prompts)]
    if bare_prompt is not None:
        readers.append(_Reader(model, [bare_prompt] * len(prompts)))
    history = padded(prompts, left=True).to(model.device)
    rows = torch.arange(len(prompts), device=model.device)
    stops = rows.new_tensor(list(stop_tokens))
    written = rows.new_full((len(prompts), max_new_tokens), NO_TOKEN)
    scores = torch.zeros(len(prompts), device=model.device)
    for said in range(max_new_tokens):
        logits, *bare = (reader.next_logits() for reader in readers)
        chosen = choose(Step(logits, bare[0] if bare else None, history, said))
        written[rows, said] = chosen
        scores[rows] += logits.log_softmax(-1).gather(1, chosen[:, None])[:, 0]
        going = torch.isin(chosen, stops, invert=True).nonzero()[:, 0]
        if len(going) == 0:
            break
        history = torch.cat([history, chosen[:, None]], dim=1)[going]
        for reader in readers:
            reader.advance(chosen, going if len(going) < len(rows) else None)
        rows = rows[going]
    return [
        Written([token for token in tokens if token != NO_TOKEN], score)
        for tokens, score in zip(written.tolist(), scores.tolist(), strict=True)
    ]


class _Reader:
    """A model part-way through a batch of sequences."""

    def __init__(self, model: Any, prompts: Sequence[Sequence[int]]) -> None:
        self.model = model
        self.cache: Any = None
        self.encoded: Any = None
        tokens = padded(prompts, left=not model.config.is_encoder_decoder).to(model.device)
        self.mask = (tokens != NO_TOKEN).long()
        self.tokens = tokens.clamp(min=0)
        if model.config.is_encoder_decoder:
            self.encoded = model.get_encoder()(input_ids=self.tokens, attention_mask=self.mask)[0]
            self.tokens = tokens.new_full((len(tokens), 1), decoder_start(model))
        base = model.get_base_model() if hasattr(model, "get_base_model") else model
        self.accepted = signature(base.forward).parameters
        self.cache_name = next((name for name in _CACHE_NAMES if name in self.accepted), "cache")

    def next_logits(self) -> Tensor:
        unread = self.tokens if self.cache is None else self.tokens[:, -1:]
        if self.encoded is not None:
            encoded = BaseModelOutput(last_hidden_state=self.encoded)
            inputs = {"decoder_input_ids": unread, "encoder_outputs": encoded}
        else:
            positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -unread.shape[1] :]
            optional = {"position_ids": positions, "logits_to_keep": 1}
            inputs = {key: value for key, value in optional.items() if key in self.accepted}
            inputs["input_ids"] = unread
        inputs[self.cache_name] = self.cache
        output = self.model(**inputs, attention_mask=self.mask, use_cache=True)
        self.cache = next((output[name] for name in _CACHE_NAMES if name in output), None)
        return output.logits[:, -1].float()

    def advance(self, chosen: Tensor, kept_rows: Tensor | None) -> None:
        self.tokens = torch.cat([self.tokens, chosen[:, None]], dim=1)
        if self.encoded is None:
            self.mask = torch.cat([self.mask, torch.ones_like(chosen[:, None])], dim=1)
        if kept_rows is not None:
            self.tokens, self.mask = self.tokens[kept_rows], self.mask[kept_rows]
            if self.encoded is not None:
                self.encoded = self.encoded[kept_rows]
            if self.cache is not None:
                self.cache.reorder_cache(kept_rows)
