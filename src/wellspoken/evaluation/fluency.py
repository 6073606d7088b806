"""Perplexity of replies under a language model that had no part in making them."""

from collections.abc import Iterator, Sequence
from math import exp

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from wellspoken.errors import InputError
from wellspoken.evaluation.tally import Tally
from wellspoken.terminal import progress_bar

# Bounds the memory of a batch's logits, and so the window too.
_TOKENS_AT_ONCE = 1024
_IGNORED = -100


class Fluency:
    """Scores each reply on its own, after a start token: parroting the context earns nothing."""

    def __init__(self, name: str) -> None:
        logging.disable_progress_bar()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name)
            model: torch.nn.Module = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"Cannot load the fluency model {name!r} ({cause}). "
                "Give the name or folder of a decoder-only language model, such as gpt2."
            ) from error
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = model.to(self._device).eval()
        start = self._tokenizer.bos_token_id
        self._start: int = self._tokenizer.eos_token_id if start is None else start
        positions = getattr(model.config, "max_position_embeddings", _TOKENS_AT_ONCE)
        self._window = min(positions, _TOKENS_AT_ONCE)
        self._nats_and_tokens: dict[str, np.ndarray] = {}

    def measure(self, replies: Sequence[str]) -> Tally:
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
        return Tally(np.array([self._nats_and_tokens[reply] for reply in replies]), _perplexity)

    def _windows(self, reply: str) -> Iterator[list[int]]:
        """Pieces that fit the model. They overlap by one token, so every token is predicted."""
        ids = [self._start, *self._tokenizer.encode(reply, add_special_tokens=False, verbose=False)]
        for start in range(0, len(ids) - 1, self._window - 1):
            yield ids[start : start + self._window]

    @torch.inference_mode()
    def _nats(self, windows: list[list[int]]) -> list[float]:
        padded = pad_sequence(
            [torch.tensor(ids) for ids in windows], batch_first=True, padding_value=_IGNORED
        ).to(self._device)
        inputs, targets = padded[:, :-1], padded[:, 1:]
        logits = self._model(
            inputs.clamp(min=0), attention_mask=(inputs != _IGNORED).long(), use_cache=False
        ).logits
        nats = cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none")
        return nats.view_as(targets).sum(dim=1).tolist()


def _perplexity(sums: np.ndarray) -> float:
    nats, count = sums
    return exp(nats / count) if count else float("nan")
