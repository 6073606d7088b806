"""Continuous batching: one thread writes the drafts of all requests, a token of each at a step."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from queue import SimpleQueue
from threading import Condition, Thread
from typing import Any

import torch
from torch import Tensor

from wellspoken.generation.batching import Budget
from wellspoken.generation.engine import TokenPicker
from wellspoken.generation.kv_cache import KVCache
from wellspoken.generation.options import Decoding
from wellspoken.generation.prefill import cache_kind, prefill
from wellspoken.models.loading import rope_switch
from wellspoken.rendering.renderer import Renderer
from wellspoken.serving.sharing import Job, SharedSampler


@dataclass(eq=False)
class _Group:
    """The rows of one job. Their picker is their own, so a seed draws alike in any company."""

    job: Job
    picker: TokenPicker
    written: list[list[int]]
    # The tokens so far; at the end None, or what went wrong.
    news: SimpleQueue[list[list[int]] | Exception | None] = field(default_factory=SimpleQueue)

    @property
    def tokens(self) -> int:
        """The most that it adds to the cache."""
        prompts = self.job.prompts
        return sum(map(len, set(map(tuple, prompts)))) + len(prompts) * self.job.new_tokens


@dataclass
class _Row:
    group: _Group
    written: list[int]
    history: Tensor  # [1, tokens]: the prompt and the reply so far


class BatchingSampler(SharedSampler):
    """A request joins the batch at its next step, if the cache allows, or else the next one."""

    def __init__(self, model: Any, renderer: Renderer) -> None:
        super().__init__(model.eval(), renderer)
        self._budget, self._layout = Budget.of(model), cache_kind(model)
        self._waiting: deque[_Group] = deque()
        self._changed, self._is_closed = Condition(), False
        self._running: list[_Group] = []
        self._rows: list[_Row] = []
        self._cache: KVCache | None = None
        self._thread = Thread(target=self._loop, name="scheduler", daemon=True)
        self._thread.start()

    def takes(self, decoding: Decoding) -> bool:
        return decoding.beams == 1 and not (decoding.guidance or rope_switch(self.model.config))

    def write(self, job: Job) -> Iterator[list[list[int]]]:
        group = _Group(job, self._picker(job.decoding), [[] for _ in job.prompts])
        with self._changed:
            self._waiting.append(group)
            self._changed.notify()
        while (news := group.news.get()) is not None:
            if isinstance(news, Exception):
                raise news
            yield news

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join()

    @torch.no_grad()
    def _loop(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._running or self._waiting or self._is_closed)
                if not (self._running or self._waiting):
                    return
                joining = self._admitted()
            try:
                self._read(joining)
                self._step()
            except Exception as error:  # Such as a lack of memory. The next batch may be fine.
                for group in self._running:
                    group.news.put(error)
                self._running, self._rows, self._cache = [], [], None

    def _admitted(self) -> list[_Group]:
        """Those that fit, in their order. They count as running from now."""
        joining: list[_Group] = []
        while self._waiting and (self._layout.shares_openings or not self._rows):
            if self._waiting[0].job.ticket.left.is_set():
                self._waiting.popleft().news.put(None)
                continue
            if self._running and not self._fits([*self._running, self._waiting[0]]):
                break
            joining.append(self._waiting.popleft())
            self._running.append(joining[-1])
        return joining

    def _fits(self, groups: list[_Group]) -> bool:
        rows = sum(len(each.written) for each in groups)
        if self._layout.shares_openings and not self._layout.copies_openings:
            tokens = sum(each.tokens for each in groups)
        else:  # Each row is padded to the longest.
            tokens = rows * max(max(map(len, e.job.prompts)) + e.job.new_tokens for e in groups)
        return rows <= self._budget.rows and tokens <= min(self._budget.tokens, self._budget.cached)

    def _read(self, joining: list[_Group]) -> None:
        if not joining:
            return
        prompts = [prompt for group in joining for prompt in group.job.prompts]
        if self._cache is None:
            self._cache = prefill(self.model, prompts, reusing=True)
        else:
            self._cache.join(prompts)
        reused = iter(self._cache.reused)
        for group in joining:
            group.job.ticket.cached_tokens += min(islice(reused, len(group.written)), default=0)
        self._rows += [
            _Row(group, written, torch.tensor([prompt], device=self.model.device))
            for group in joining
            for prompt, written in zip(group.job.prompts, group.written, strict=True)
        ]

    def _step(self) -> None:
        if self._cache is None:
            return
        rows = zip(self._rows, self._cache.logits, strict=True)
        chosen = torch.cat([row.group.picker.pick(row.history, own[None]) for row, own in rows])
        going = []
        for number, (row, token) in enumerate(zip(self._rows, chosen.tolist(), strict=True)):
            row.written.append(token)
            row.history = torch.cat([row.history, chosen[None, number : number + 1]], dim=1)
            job = row.group.job
            is_whole = token in self.stop_tokens or len(row.written) == job.new_tokens
            if not (is_whole or job.ticket.left.is_set()):
                going.append(number)
        self._rows = [self._rows[number] for number in going]
        unfinished = dict.fromkeys(row.group for row in self._rows)
        for group in self._running:
            if group.job.is_gradual or group not in unfinished:
                group.news.put([list(tokens) for tokens in group.written])
            if group not in unfinished:
                group.news.put(None)
        self._running = list(unfinished)
        if going:
            self._cache.advance(chosen.new_tensor(going), chosen[going])
        else:
            self._cache = None
