"""Choosing the quickest reader that gives a model's own logits."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from wellspoken.generation.kv_cache import PackedReader, PaddedReader, Prompts, Reader, StockReader
from wellspoken.models.hardware import product_dtype
from wellspoken.models.loading import rope_switch
from wellspoken.models.packed_attention import packs
from wellspoken.models.probing import agrees, ordinary_tokens
from wellspoken.terminal import note

_PROBES = [[1, 3, 4, 5, 2, 6], [1, 3, 2], [4, 0]]
_chosen: WeakKeyDictionary[Any, type[Reader]] = WeakKeyDictionary()


def read(model: Any, prompts: Prompts) -> Reader:
    kind = reader_for(model)
    # Only the padded reader can start its cache afresh at the switch.
    if kind is PackedReader and len(prompts) == 1 and rope_switch(model.config):
        kind = PaddedReader
    return kind(model, prompts)


def reader_for(model: Any) -> type[Reader]:
    if model.config.is_encoder_decoder:
        return PaddedReader
    if model not in _chosen:
        _chosen[model] = _quickest(model)
    return _chosen[model]


@torch.no_grad()
def _quickest(model: Any) -> type[Reader]:
    expected = _logits(StockReader, model)
    dtype = min(model.dtype, product_dtype(model.device), key=lambda each: each.itemsize)
    for kind in (PackedReader, PaddedReader) if packs(model) else (PaddedReader,):
        if agrees(partial(_logits, kind, model), expected, dtype):
            return kind
    note("Batches change this model's replies, so it answers one prompt at a time, slowly.")
    return StockReader


def _logits(kind: type[Reader], model: Any) -> Tensor:
    """After prompts of unequal length, and after a step in which one of them has finished."""
    reader = kind(model, ordinary_tokens(model, _PROBES))
    first = reader.logits
    reader.advance(*torch.tensor([[0, 2], *ordinary_tokens(model, [[7, 8]])], device=model.device))
    return torch.cat([first, reader.logits])
