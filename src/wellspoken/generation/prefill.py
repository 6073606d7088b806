"""Reading prompts into the quickest KV cache that works, by a probe of each model."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from wellspoken.generation.int8 import Int8Cache, is_int8
from wellspoken.generation.kv_cache import KVCache, NoCache, PackedCache, PaddedCache, Prompts
from wellspoken.generation.prefix_cache import RunningCache
from wellspoken.models.hardware import product_dtype
from wellspoken.models.kernels.attention import packs
from wellspoken.models.kernels.probing import agrees, ordinary_tokens
from wellspoken.models.loading import rope_switch
from wellspoken.terminal import note

_PROBES = [[1, 3, 4, 5, 2, 6], [1, 3, 2], [4, 0]]

_kinds: WeakKeyDictionary[Any, type[KVCache]] = WeakKeyDictionary()


def prefill(model: Any, prompts: Prompts, reusing: bool = False) -> KVCache:
    """The model after it has read the prompts.

    With `reusing`, it keeps what it reads for later prompts, so its weights must not change.
    """
    kind = cache_kind(model)
    # Only the padded layout can start its cache afresh at the switch.
    if kind is PackedCache and len(prompts) == 1 and rope_switch(model.config):
        kind = PaddedCache
    return (RunningCache if reusing and kind is PackedCache else kind)(model, prompts)


def cache_kind(model: Any) -> type[KVCache]:
    """The quickest layout that gives the logits of the model's own pass."""
    if model.config.is_encoder_decoder:
        return PaddedCache
    if is_int8(model):
        return Int8Cache
    if model not in _kinds:
        _kinds[model] = _quickest(model)
    return _kinds[model]


@torch.no_grad()
def _quickest(model: Any) -> type[KVCache]:
    expected = _logits(NoCache, model)
    dtype = min(model.dtype, product_dtype(model.device), key=lambda each: each.itemsize)
    for kind in (PackedCache, PaddedCache) if packs(model) else (PaddedCache,):
        if agrees(partial(_logits, kind, model), expected, dtype):
            return kind
    note("Batches change this model's replies, so it answers one prompt at a time, slowly.")
    return NoCache


def _logits(kind: type[KVCache], model: Any) -> Tensor:
    """After prompts of unequal length, and after a step in which one of them has finished."""
    cache = kind(model, ordinary_tokens(model, _PROBES))
    first = cache.logits
    cache.advance(*torch.tensor([[0, 2], *ordinary_tokens(model, [[7, 8]])], device=model.device))
    return torch.cat([first, cache.logits])
