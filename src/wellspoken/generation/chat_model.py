"""A trained model, ready to reply."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from math import exp
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from wellspoken.data import Message
from wellspoken.errors import InputError
from wellspoken.generation.backward import BackwardReranker
from wellspoken.generation.beams import beam_search
from wellspoken.generation.choosing import Chooser, tallying
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.latents import Latents
from wellspoken.generation.reranking import Reranker
from wellspoken.models.decoding import batches, choices, decode
from wellspoken.models.hardware import Precision, best_device, tune_process, uses_bfloat16
from wellspoken.models.loading import load_model, load_tokenizer, position_limit
from wellspoken.models.packing import try_packing
from wellspoken.models.renderer import Renderer
from wellspoken.terminal import note, progress_bar
from wellspoken.training.run_folder import model_location

Messages = str | Sequence[Mapping[str, Any]]
Written = TypeVar("Written")

_NEW_TOKENS_BY_DEFAULT = 128
_RERANKING_TEMPERATURE = 0.7


class ChatModel:
    def __init__(self, run: str | Path, precision: Precision = "float32") -> None:
        self._run, location = run, model_location(run)
        dtype = torch.bfloat16 if uses_bfloat16(precision) else torch.float32
        self._model = load_model(location, dtype).to(best_device())
        try_packing(self._model)
        self._renderer = Renderer(load_tokenizer(location), self._model.config.is_encoder_decoder)
        stated = self._model.generation_config.eos_token_id
        stated = stated if isinstance(stated, list) else [stated]
        self._stop_tokens = sorted({self._renderer.stop_token, *stated} - {None})
        self._latents = Latents.of(run, self._model)
        self._backward = BackwardReranker.of(run, self._model, self._renderer)
        tune_process()

    def reply(self, messages: Messages, decoding: Decoding | None = None) -> str:
        """Answer one text, or a list of `{"role", "content"}` messages."""
        return self._replies([_turns(messages)], decoding or Decoding())[0]

    def stream(self, messages: Messages, decoding: Decoding | None = None) -> Iterator[str]:
        """The reply as it grows. Beam search and reranking give it whole."""
        decoding = decoding or Decoding()
        if decoding.beams > 1 or decoding.rerank or self._backward:
            yield self.reply(messages, decoding)
            return
        prompts, new_tokens = self._prompts([_turns(messages)], decoding)
        how = self._stop_tokens, new_tokens, self._chooser(decoding), self._bare_prompt(decoding)
        tokens: list[int] = []
        for _, chosen in choices(self._model, prompts, *how):
            tokens += chosen.tolist()
            yield self._text(tokens)

    def _replies(self, contexts: Sequence[Sequence[Message]], decoding: Decoding) -> list[str]:
        if self._backward:
            decoding = self._backward.widened(decoding)
        prompts, new_tokens = self._prompts(contexts, decoding)
        if decoding.rerank:
            return self._reranked(contexts, prompts, new_tokens, decoding)
        model, chooser = self._model, self._chooser(decoding)

        def write(rows: list[int]) -> list[list[int]]:
            batch = [prompts[row] for row in rows]
            if self._backward:
                lists = beam_search(model, batch, new_tokens, chooser, decoding.beams)
                return self._backward.best([contexts[row] for row in rows], batch, lists)
            if decoding.beams > 1:
                return beam_search(model, batch, new_tokens, chooser, 1)
            bare_prompt = self._bare_prompt(decoding)
            return decode(model, batch, self._stop_tokens, new_tokens, chooser, bare_prompt)

        return list(map(self._text, self._in_batches(write, prompts, new_tokens, decoding.beams)))

    def _reranked(
        self,
        contexts: Sequence[Sequence[Message]],
        prompts: list[list[int]],
        new_tokens: int,
        decoding: Decoding,
    ) -> list[str]:
        """The best of the usual reply and some sampled ones."""
        reranker, bare_prompt = self._reranker, self._bare_prompt(decoding)

        def write(chooser: Chooser, rows: list[int]) -> list[tuple[str, float]]:
            batch, nats = (
                [prompts[row] for row in rows],
                torch.zeros(len(rows), device=self._model.device),
            )
            choose = tallying(chooser, nats)
            replies = decode(self._model, batch, self._stop_tokens, new_tokens, choose, bare_prompt)
            written = zip(replies, nats.tolist(), strict=True)
            return [(self._text(tokens), exp(-total / len(tokens))) for tokens, total in written]

        sampling = replace(decoding, temperature=decoding.temperature or _RERANKING_TEMPERATURE)
        ways = [replace(sampling, seed=decoding.seed + n) for n in range(1, decoding.rerank)]
        rounds = [
            self._in_batches(partial(write, self._chooser(way)), prompts, new_tokens)
            for way in (decoding, *ways)
        ]
        texts, likelihoods = np.array(rounds, object).T
        spoken = [tuple(turn.content for turn in context if turn.is_spoken) for context in contexts]
        return reranker.best(spoken, texts, likelihoods.astype(float))

    @cached_property
    def _reranker(self) -> Reranker:
        return Reranker(self._run)

    def _prompts(
        self, contexts: Sequence[Sequence[Message]], decoding: Decoding
    ) -> tuple[list[list[int]], int]:
        """The prompts, and the most tokens for a reply."""
        if self._latents:
            self._latents.seed = decoding.seed
        new_tokens, room = self._lengths(decoding)
        fitted = [self._renderer.prompt(context, room) for context in contexts]
        if shortened := sum(bool(prompt.dropped_turns or prompt.cut) for prompt in fitted):
            note(f"Contexts shortened to {room:,} tokens, oldest turns first: {shortened:,}")
        return [prompt.tokens for prompt in fitted], new_tokens

    def _bare_prompt(self, decoding: Decoding) -> list[int] | None:
        return self._renderer.bare_prompt if decoding.guidance else None

    def _lengths(self, decoding: Decoding) -> tuple[int, int]:
        """The most tokens for a reply, and for its prompt."""
        limit = position_limit(self._model.config)
        saved = self._model.generation_config.max_new_tokens
        new_tokens = decoding.max_new_tokens or saved or min(_NEW_TOKENS_BY_DEFAULT, limit // 2)
        if new_tokens >= limit:
            raise InputError(f"This model holds {limit} tokens. Ask for fewer --max-new-tokens.")
        return new_tokens, limit - (0 if self._renderer.encoder_decoder else new_tokens)

    def _chooser(self, decoding: Decoding) -> Chooser:
        return Chooser(decoding, self._stop_tokens, self._model.device)

    def _in_batches(
        self,
        write: Callable[[list[int]], list[Written]],
        prompts: list[list[int]],
        new_tokens: int,
        beams: int = 1,
    ) -> list[Written]:
        """What `write` gives for each batch of the prompts' numbers, in the prompts' order."""
        written: dict[int, Written] = {}
        with progress_bar("Replying", len(prompts) if len(prompts) > 1 else None, "replies") as bar:
            bar.disable |= len(prompts) == 1
            for rows in batches(self._model, prompts, new_tokens, beams):
                written.update(zip(rows, write(rows), strict=True))
                bar.update(len(rows))
        return [written[row] for row in range(len(prompts))]

    def _text(self, tokens: list[int]) -> str:
        return self._renderer.text_of([each for each in tokens if each not in self._stop_tokens])


def _turns(messages: Messages) -> list[Message]:
    given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    return [Message(**message) for message in given]


def load(run: str | Path, precision: Precision = "float32") -> ChatModel:
    """Open a run folder, a model folder or a Hugging Face model, to talk to it."""
    return ChatModel(run, precision)
