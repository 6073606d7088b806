"""The one engine: the sampler, the decoding loop, beam search, logits processors.

The loop is ours so that finished rows leave the batch, and prompts share their openings' KV cache.
"""

from collections.abc import Iterator, Sequence
from math import log
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, TopKLogitsWarper, TopPLogitsWarper

from wellspoken.data import Prompt
from wellspoken.errors import InputError
from wellspoken.generation.batching import batches
from wellspoken.generation.int8 import is_int8
from wellspoken.generation.kv_cache import Prompts
from wellspoken.generation.options import Decoding
from wellspoken.generation.prefill import cache_kind, prefill
from wellspoken.generation.repeats import continuations, marked
from wellspoken.generation.reply import Completion
from wellspoken.models.backbone import decoder_start
from wellspoken.models.distributed import in_step
from wellspoken.models.hardware import dtype_of
from wellspoken.models.kernels.probing import evaluating
from wellspoken.models.loading import position_limit, require_embedding, stated_reply_length
from wellspoken.rendering.batch import NO_TOKEN, padded
from wellspoken.rendering.renderer import RenderedPrompt, Renderer, stop_tokens
from wellspoken.terminal import progress_bar

_PLAUSIBLE_SHARE = 0.1  # Of the likeliest token's probability.
_NEW_TOKENS_BY_DEFAULT = 128


class Sampler:
    """Writes with a Hugging Face model in memory, without dropout or gradients."""

    def __init__(self, model: Any, renderer: Renderer) -> None:
        self.model, self.renderer = model, renderer
        self.stop_tokens = stop_tokens(model, renderer)
        self._embedding_rows = len(model.get_input_embeddings().weight)

    def sample(
        self, prompts: Prompts, decoding: Decoding, *, all_beams: bool = False, show: bool = False
    ) -> list[list[int]]:
        """Each prompt's reply as tokens, which end with a stop token unless the limit was hit.

        With `all_beams`, each prompt has `decoding.beams` replies in a row, the likeliest first.
        `show` draws a progress bar.
        """
        new_tokens, room = self.lengths(decoding)
        prompts = [self._readable(prompt, room) for prompt in prompts]
        picker, count = self._picker(decoding), decoding.beams if all_beams else 1
        written: list[list[int]] = [[]] * (len(prompts) * count)
        bar = progress_bar("Replying", len(prompts), "replies")
        bar.disable |= not show
        with evaluating(self.model), in_step(self.model), bar:
            for rows in batches(
                self.model, prompts, new_tokens, decoding.beams, cache_kind(self.model)
            ):
                batch = [prompts[row] for row in rows]
                if decoding.beams > 1:
                    replies = beam_search(self.model, batch, new_tokens, picker, count)
                else:
                    replies = decode(self.model, batch, new_tokens, picker)
                places = (row * count + beam for row in rows for beam in range(count))
                for place, reply in zip(places, replies, strict=True):
                    written[place] = reply
                bar.update(len(rows))
        return written

    def complete(
        self, prompts: Sequence[Prompt], decoding: Decoding, show: bool = False
    ) -> list[Completion]:
        """`sample`, from messages to messages."""
        rendered = self.render(prompts, decoding)
        written = self.sample([each.tokens for each in rendered], decoding, show=show)
        return list(map(self.completion, rendered, written))

    def stream(self, prompt: Sequence[int], decoding: Decoding) -> Iterator[list[int]]:
        """One reply's tokens so far, after each new one. Not for beam search.

        A chat's next turn does not read this prompt again, so the weights must be final.
        """
        new_tokens, room = self.lengths(decoding)
        prompts, picker = [self._readable(prompt, room)], self._picker(decoding)
        tokens: list[int] = []
        with evaluating(self.model):
            for _, chosen in decode_steps(self.model, prompts, new_tokens, picker, reusing=True):
                tokens = tokens + chosen.tolist()
                yield tokens

    def render(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[RenderedPrompt]:
        """The prompts as tokens, shortened where a reply would not fit after them."""
        room = self.lengths(decoding)[1]
        rendered = [self.renderer.prompt(messages, room, tools) for messages, tools in prompts]
        for prompt, each in zip(prompts, rendered, strict=True):
            if each.cut:
                self.renderer.check_system_text(prompt.messages, room)
        return rendered

    def completion(self, prompt: RenderedPrompt, tokens: Sequence[int]) -> Completion:
        """What the tokens that were written after `prompt` say."""
        message = self.renderer.message_of([t for t in tokens if t not in self.stop_tokens])
        shortened = bool(prompt.dropped_turns or prompt.cut)
        return Completion(message, tokens[-1] not in self.stop_tokens, shortened)

    def _readable(self, prompt: Sequence[int], room: int) -> Sequence[int]:
        require_embedding(max(prompt, default=0), self._embedding_rows, self.renderer.tokenizer)
        return prompt[-room:]

    def lengths(self, decoding: Decoding) -> tuple[int, int]:
        """The most tokens for a reply, and for its prompt."""
        limit = position_limit(self.model.config)
        saved = stated_reply_length(self.model)
        new_tokens = decoding.max_new_tokens or saved or min(_NEW_TOKENS_BY_DEFAULT, limit // 2)
        if new_tokens >= limit:
            raise InputError(f"This model holds {limit} tokens. Ask for fewer --max-new-tokens.")
        return new_tokens, limit - (0 if self.renderer.encoder_decoder else new_tokens)

    def _picker(self, decoding: Decoding) -> "TokenPicker":
        bare_prompt = self.renderer.bare_prompt if decoding.guidance else None
        return TokenPicker(decoding, self.stop_tokens, self.model.device, bare_prompt)


@torch.no_grad()
def decode_steps(
    model: Any, prompts: Prompts, max_new_tokens: int, picker: "TokenPicker", reusing: bool = False
) -> Iterator[tuple[Tensor, Tensor]]:
    """At each step, the rows that are still writing and their tokens. Finished rows leave."""
    caches = [prefill(model, prompts, reusing)]
    if picker.bare_prompt is not None:
        caches.append(prefill(model, [picker.bare_prompt] * len(prompts)))
    history = padded(prompts, left=True).to(model.device)
    rows = torch.arange(len(prompts), device=model.device)
    stops = rows.new_tensor(picker.stop_tokens)
    for said in range(max_new_tokens):
        chosen = picker.pick(history, *(cache.logits for cache in caches))
        yield rows, chosen
        going = torch.isin(chosen, stops, invert=True).nonzero()[:, 0]
        if len(going) == 0 or said + 1 == max_new_tokens:
            return
        rows, chosen = rows[going], chosen[going]
        history = torch.cat([history[going], chosen[:, None]], dim=1)
        for cache in caches:
            cache.advance(going, chosen)


def decode(
    model: Any, prompts: Prompts, max_new_tokens: int, picker: "TokenPicker"
) -> list[list[int]]:
    """Each prompt's reply, with the stop token if one is reached."""
    written: list[list[int]] = [[] for _ in prompts]
    for rows, chosen in decode_steps(model, prompts, max_new_tokens, picker):
        for row, token in zip(rows.tolist(), chosen.tolist(), strict=True):
            written[row].append(token)
    return written


def beam_search(
    model: Any, prompts: Prompts, max_new_tokens: int, picker: "TokenPicker", best: int
) -> list[list[int]]:
    """So many of the `best` replies to the first prompt, then to the second, and so on."""
    encoder_decoder, beams = model.config.is_encoder_decoder, picker.decoding.beams
    if is_int8(model):  # Its own weights are as they were stored, which may be slow here.
        model.to(dtype_of("auto"))
    tokens = padded(prompts, left=not encoder_decoder).to(model.device)
    context = padded(prompts, left=True).to(model.device).repeat_interleave(beams, 0)
    given = 1 if encoder_decoder else tokens.shape[1]

    def penalise(so_far: Tensor, scores: Tensor) -> Tensor:
        return picker.penalised(torch.cat([context, so_far[:, given:]], dim=1), scores)

    options = GenerationConfig(
        num_beams=beams,
        num_return_sequences=best,
        do_sample=False,
        max_new_tokens=max_new_tokens,
        eos_token_id=picker.stop_tokens,
        pad_token_id=picker.stop_tokens[0],
        decoder_start_token_id=decoder_start(model) if encoder_decoder else None,
        use_cache=model.generation_config.use_cache,
    )
    # Whatever is left unset is filled in from the model's own settings, such as its penalties.
    own, model.generation_config = model.generation_config, options
    try:
        output = model.generate(
            input_ids=tokens.clamp(min=0),
            attention_mask=(tokens != NO_TOKEN).long(),
            logits_processor=[penalise],
        )
    finally:
        model.generation_config = own
    return [_up_to_stop(row, picker.stop_tokens) for row in output[:, given:].tolist()]


def _up_to_stop(tokens: list[int], stop_tokens: list[int]) -> list[int]:
    ends = (place + 1 for place, token in enumerate(tokens) if token in stop_tokens)
    return tokens[: next(ends, None)]


class TokenPicker:
    """Applies the logits processors that `decoding` asks for, and picks each row's next token.

    `bare_prompt` is the prompt without any context, which guidance compares with.
    """

    def __init__(
        self,
        decoding: Decoding,
        stop_tokens: list[int],
        device: torch.device,
        bare_prompt: list[int] | None = None,
    ) -> None:
        self.decoding, self.stop_tokens, self.bare_prompt = decoding, stop_tokens, bare_prompt
        self.random = torch.Generator(device).manual_seed(decoding.seed)
        self.warpers: list[Any] = [TopKLogitsWarper(decoding.top_k)] if decoding.top_k else []
        self.warpers += [TopPLogitsWarper(decoding.top_p)] if decoding.top_p < 1 else []

    def pick(self, history: Tensor, logits: Tensor, bare_logits: Tensor | None = None) -> Tensor:
        """[rows, vocabulary] to [rows]. `history` is prompt and reply so far, left-padded."""
        logits = self.penalised(history, logits)
        if bare_logits is not None:
            logits = guided(logits, bare_logits, self.decoding.guidance)
        if not self.decoding.temperature:
            return logits.argmax(-1)
        logits = logits / self.decoding.temperature
        for warper in self.warpers:
            logits = warper(history, logits)
        return torch.multinomial(logits.softmax(-1), 1, generator=self.random)[:, 0]

    def penalised(self, history: Tensor, logits: Tensor) -> Tensor:
        lowered = discourage_repeats(logits, history, self.decoding)
        if lowered is not logits:
            # Every earlier turn ends with a stop token, and ending this one repeats nothing.
            lowered[:, self.stop_tokens] = logits[:, self.stop_tokens]
        return lowered


def discourage_repeats(logits: Tensor, history: Tensor, decoding: Decoding) -> Tensor:
    """The usual two penalties, over context and reply, and blind to padding."""
    if decoding.repetition_penalty != 1:
        penalty = decoding.repetition_penalty
        lowered = torch.where(logits < 0, logits * penalty, logits / penalty)
        logits = torch.where(marked(history, logits.shape[1]), lowered, logits)
    if decoding.no_repeat_ngram:
        banned = marked(continuations(history, decoding.no_repeat_ngram), logits.shape[1])
        logits = logits.masked_fill(banned, -torch.inf)
    return logits


def guided(logits: Tensor, bare_logits: Tensor, strength: float) -> Tensor:
    """c + w (c - u): among the plausible tokens, favour those that the context makes likelier."""
    implausible = logits < logits.amax(1, keepdim=True) + log(_PLAUSIBLE_SHARE)
    return (logits + strength * (logits - bare_logits)).masked_fill(implausible, -torch.inf)
