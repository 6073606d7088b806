"""Perplexity of replies under a language model that had no part in making them."""

from collections.abc import Iterator, Sequence
from math import exp

import numpy as np
import torch

from wellspoken.errors import InputError
from wellspoken.metrics.counts import MetricCounts
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import best_device
from wellspoken.models.likelihood import reply_log_probs
from wellspoken.models.loading import load_model, load_tokenizer, position_limit
from wellspoken.terminal import progress_bar

_TOKENS_AT_ONCE = 1024  # In a batch, and so in a window too.


class Fluency:
    """Scores each reply on its own, after a start token: parroting the context earns nothing."""

    def __init__(self, name: str) -> None:
        remedy = "Give the name or folder of a decoder-only language model, such as gpt2."
        try:
            self._tokenizer, model = load_tokenizer(name), load_model(name)
        except InputError as error:
            cause = str(error.__cause__).partition("\n")[0]
            raise InputError(
                f"Cannot load the fluency model {name!r} ({cause}). {remedy}"
            ) from error
        if model.config.is_encoder_decoder:
            raise InputError(f"Cannot load the fluency model {name!r}: it has an encoder. {remedy}")
        self._backbone = Backbone(model.to(best_device()), fused=True).eval()
        start = self._tokenizer.bos_token_id
        self._start: int = self._tokenizer.eos_token_id if start is None else start
        self._window = min(position_limit(model.config), _TOKENS_AT_ONCE)
        self._nats_and_tokens: dict[str, np.ndarray] = {}

    def measure(self, replies: Sequence[str]) -> MetricCounts:
        new = [reply for reply in dict.fromkeys(replies) if reply not in self._nats_and_tokens]
        windows = [(reply, ids) for reply in new for ids in self._windows(reply)]
        windows.sort(key=lambda window: len(window[1]))
        totals = {reply: np.zeros(2) for reply in new}
        with progress_bar("Measuring fluency", len(windows), "replies") as bar:
            while windows:
                size = min(len(windows), max(1, _TOKENS_AT_ONCE // len(windows[-1][1])))
                batch = [windows.pop() for _ in range(size)]
                nats = self._nats([ids for _, ids in batch])
                for (reply, ids), cost in zip(batch, nats, strict=True):
                    totals[reply] += (cost, len(ids) - 1)
                bar.update(size)
        self._nats_and_tokens |= totals
        return MetricCounts(
            np.array([self._nats_and_tokens[reply] for reply in replies]), _perplexity
        )

    def _windows(self, reply: str) -> Iterator[list[int]]:
        """Pieces that fit the model. They overlap by one token, so every token is predicted."""
        ids = [self._start, *self._tokenizer.encode(reply, add_special_tokens=False, verbose=False)]
        for start in range(0, len(ids) - 1, self._window - 1):
            yield ids[start : start + self._window]

    @torch.inference_mode()
    def _nats(self, windows: list[list[int]]) -> list[float]:
        starts, rests = [ids[:1] for ids in windows], [ids[1:] for ids in windows]
        return (-reply_log_probs(self._backbone, starts, rests)).tolist()


def _perplexity(sums: np.ndarray) -> float:
    nats, count = sums
    return exp(nats / count) if count else float("nan")
