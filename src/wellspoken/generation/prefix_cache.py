"""Reading each token of a conversation once: a batch that rows can join, and earlier prompts."""

from collections import OrderedDict
from collections.abc import Sequence
from os.path import commonprefix
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from transformers import DynamicCache

from wellspoken.generation.batching import Budget
from wellspoken.generation.kv_cache import KVCache, PackedCache, Prompts

_SHARE_OF_A_BATCH = 0.5  # Of its memory.
_MOST_PROMPTS = 256  # They are searched one by one.
_TOKENS_A_PASS = 512  # Their mask has a row for each, as long as the whole cache.


class PrefixCache:
    """The keys and values of recent prompts, of `capacity` tokens in all. For any thread."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._lock = capacity, Lock()
        self._prompts: OrderedDict[tuple[int, ...], Any] = OrderedDict()

    @classmethod
    def of(cls, model: Any) -> "PrefixCache":
        if model not in _of_models:
            _of_models[model] = cls(int(_SHARE_OF_A_BATCH * Budget.of(model).cached))
        return _of_models[model]

    def longest(self, prompt: Sequence[int]) -> tuple[int, Any]:
        """How many of the prompt's first tokens are known, and states that start with theirs."""
        with self._lock:
            found = ((_shared(each, prompt), states) for each, states in self._prompts.items())
            return max(found, key=lambda each: each[0], default=(0, None))

    def keep(self, prompt: Sequence[int], states: Any) -> None:
        key, kept = tuple(prompt), self._prompts
        with self._lock:
            for opening in [each for each in kept if key[: len(each)] == each]:
                del kept[opening]
            kept[key] = states
            while len(kept) > _MOST_PROMPTS or sum(map(len, kept)) > self._capacity:
                kept.popitem(last=False)


_of_models: WeakKeyDictionary[Any, PrefixCache] = WeakKeyDictionary()


class RunningCache(PackedCache):
    """Rows can join between steps. A row's tokens stand in the cache in order."""

    def __init__(self, model: Any, prompts: Prompts) -> None:
        KVCache.__init__(self, model, [])
        self.cache, self._earlier = DynamicCache(config=model.config), PrefixCache.of(model)
        self.visible = torch.zeros(0, 0, dtype=torch.bool, device=model.device)
        self.logits = torch.zeros(0, device=model.device)
        self._prompts: list[Sequence[int]] = []
        self.join(prompts)

    def advance(self, kept_rows: Tensor, chosen: Tensor) -> None:
        self._prompts = [self._prompts[row] for row in kept_rows.tolist()]
        super().advance(kept_rows, chosen)

    def join(self, prompts: Prompts) -> None:
        size = self.visible.shape[1]
        # Prompts, each with its tokens' places in the cache.
        paths = [
            (prompt, visible.nonzero()[:, 0].tolist())
            for prompt, visible in zip(self._prompts, self.visible, strict=True)
        ]

        def opening(prompt: Sequence[int]) -> list[int]:
            # The last token is always read, as it gives the logits.
            found = (places[: _shared(known, prompt[:-1])] for known, places in paths)
            return max(found, key=len, default=[])

        for prompt in prompts:
            places, (count, states) = opening(prompt), self._earlier.longest(prompt[:-1])
            if (more := count - len(places)) > 0:
                for layer, pair in enumerate(states):
                    self.cache.update(*(each[:, :, len(places) : count] for each in pair), layer)
                paths.append((prompt[:count], [*places, *range(size, size + more)]))
                size += more
        first_new, reused, unread = size, [], []
        for prompt in prompts:
            places = opening(prompt)
            reused.append(len(places))
            unread.append(prompt[len(places) :])
            paths.append((prompt, [*places, *range(size, size + len(unread[-1]))]))
            size += len(unread[-1])

        visible = self.visible.new_zeros(len(prompts), size)
        for row, (_, places) in enumerate(paths[-len(prompts) :]):
            visible[row, places] = True
        self.logits = torch.cat([self.logits, self._read(unread, visible, first_new)])
        widened = torch.nn.functional.pad(self.visible, (0, size - self.visible.shape[1]))
        self.visible = torch.cat([widened, visible])
        self._prompts += prompts
        for prompt, seen in dict(zip(map(tuple, prompts), visible, strict=True)).items():
            layers = self.cache.layers
            self._earlier.keep(prompt, [(e.keys[:, :, seen], e.values[:, :, seen]) for e in layers])
        self.reused = reused

    def _read(self, unread: Prompts, visible: Tensor, start: int) -> Tensor:
        """Each row's tokens in turn, from the cache's place `start`. Gives [rows, vocabulary]."""
        cells = [
            (token, row, number == len(tokens))
            for row, tokens in enumerate(unread)
            for number, token in enumerate(tokens, 1)
        ]
        logits = []
        for piece in torch.tensor(cells, device=visible.device).split(_TOKENS_A_PASS):
            tokens, rows, is_last = piece.T
            mask = visible[rows, : start + len(tokens)].tril(start)
            given = {"input_ids": tokens[None], "position_ids": mask.sum(1)[None] - 1}
            kept = is_last.nonzero()[:, 0]
            logits.append(self._run(**given, attention_mask=mask[None, None], logits_to_keep=kept))
            start += len(tokens)
        return torch.cat(logits, dim=1)[0].float()


def _shared(first: Sequence[int], second: Sequence[int]) -> int:
    return len(commonprefix([list(first), list(second)]))
