"""Replying with 8-bit weights: when it is done, and its KV cache."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from wellspoken.generation.kv_cache import KVCache, Prompts
from wellspoken.generation.prefix_cache import PrefixCache
from wellspoken.models.hardware import best_device
from wellspoken.models.int8_decoder import Int8Decoder, has_int8_form
from wellspoken.models.kernels.probing import gap, ordinary_tokens
from wellspoken.models.loading import skeleton

_LARGEST_GAP = 0.15  # SmolLM2's is about 0.04, and that of a part that we left out nearer 1.
_FEWEST_WEIGHTS = 60_000_000
_TOKENS_A_PASS, _SPARE_TOKENS = 512, 64

_decoders: WeakKeyDictionary[Any, Int8Decoder] = WeakKeyDictionary()


def is_small(config: Any) -> bool:
    """Fewer bits gain such a model little time, and change its replies the most."""
    return skeleton(config).num_parameters() < _FEWEST_WEIGHTS


def int8_pays(config: Any) -> bool:
    """Other processors have such kernels too, but we have not measured them."""
    is_known = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return best_device().type == "cpu" and is_known and not is_small(config)


def is_int8(model: Any) -> bool:
    return model in _decoders


@torch.no_grad()
def try_int8(model: Any) -> bool:
    """From now on it replies by a rounded copy of its weights, if that gives nearly its logits."""
    if has_int8_form(model):
        decoder, (tokens,) = Int8Decoder(model), ordinary_tokens(model, [list(range(8))])
        found = decoder.read([tokens], decoder.empty_states(1, 8), [0], kept=8)
        if gap(found, model(torch.tensor([tokens]), use_cache=False).logits) < _LARGEST_GAP:
            _decoders[model] = decoder
    return is_int8(model)


class Int8Cache(KVCache):
    """Each row has a slot of its own, so it attends to no other row's tokens. Rows can join."""

    shares_openings = copies_openings = True

    def __init__(self, model: Any, prompts: Prompts) -> None:
        self._decoder, self._earlier = _decoders[model], PrefixCache.of(model)
        self._states = self._decoder.empty_states(0, 0)
        self._slots: list[int] = []  # Each row's. They are always the first ones.
        self._lengths: list[int] = []  # The tokens in each slot.
        self.logits = torch.zeros(0)
        self.join(prompts)

    def join(self, prompts: Prompts) -> None:
        self._make_room(len(self._slots) + len(prompts), max(map(len, prompts)))
        self.reused, logits = zip(*map(self._add, prompts), strict=True)
        self.logits = torch.cat([self.logits, *logits])

    def advance(self, kept_rows: Tensor, chosen: Tensor) -> None:
        slots, lengths = [self._slots[row] for row in kept_rows.tolist()], self._lengths
        count = len(slots)
        free = set(range(count)) - set(slots)
        for row, old in enumerate(slots):
            if old >= count:
                slots[row] = new = free.pop()
                lengths[new] = size = lengths[old]
                self._states[:, new, :, :size] = self._states[:, old, :, :size]
        self._slots, self._lengths = slots, lengths[:count]
        self._make_room(count, max(self._lengths) + 1)
        tokens = chosen[np.argsort(slots), None].tolist()
        self.logits = self._decoder.read(tokens, self._states[:, :count], self._lengths, 1)[
            slots, 0
        ]
        self._lengths = [length + 1 for length in self._lengths]

    def log_probs(self, reply: Sequence[int]) -> Tensor:
        """Of each token of `reply` after the only row, which stays as it is."""
        (length,), logits = self._lengths, self.logits
        if rest := reply[:-1]:
            self._make_room(1, length + len(rest))
            logits = torch.cat(
                [logits, *self._decoder.read([rest], self._states, [length], len(rest))]
            )
        return logits[range(len(reply)), reply] - logits.logsumexp(1)

    def _add(self, prompt: Sequence[int]) -> tuple[int, Tensor]:
        """How many of its tokens were known, and its logits, as [1, vocabulary]."""
        slot = len(self._slots)
        states = self._states[:, slot : slot + 1]
        # One token alone is rounded otherwise, and a reply must not depend on what came before.
        known, earlier = self._earlier.longest(prompt[:-2])
        if known:
            states[..., :known, :] = earlier[..., :known, :]
        unread = np.arange(known, len(prompt))
        for part in np.array_split(unread, -(-len(unread) // _TOKENS_A_PASS)):
            logits = self._decoder.read([prompt[part[0] : part[-1] + 1]], states, [part[0]], 1)
        if len(prompt) > 1:
            self._earlier.keep(prompt, states[..., : len(prompt), :].copy())
        self._slots.append(slot)
        self._lengths.append(len(prompt))
        return known, logits[0]

    def _make_room(self, rows: int, tokens: int) -> None:
        old = self._states
        if rows > old.shape[1] or tokens > old.shape[3]:
            self._states = self._decoder.empty_states(
                rows, max([tokens, *self._lengths]) + _SPARE_TOKENS
            )
            for slot, length in enumerate(self._lengths):
                self._states[:, slot, :, :length] = old[:, slot, :, :length]
