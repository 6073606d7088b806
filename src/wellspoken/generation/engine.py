"""The one engine: the decoding loop, its logits processors, beam search, and the sampler on top."""

from collections.abc import Callable, Collection, Iterator, Sequence
from math import log
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import GenerationConfig, TopKLogitsWarper, TopPLogitsWarper

from wellspoken.data import Prompt
from wellspoken.errors import InputError
from wellspoken.generation.batching import batches
from wellspoken.generation.kv_cache import Prompts, read
from wellspoken.generation.options import Decoding
from wellspoken.generation.repeats import continuations, marked
from wellspoken.generation.reply import Completion
from wellspoken.models.backbone import decoder_start
from wellspoken.models.distributed import in_step
from wellspoken.models.kernels.probing import evaluating
from wellspoken.models.loading import position_limit, require_embedding, stated_reply_length
from wellspoken.rendering.batch import NO_TOKEN, padded
from wellspoken.rendering.renderer import RenderedPrompt, Renderer, stop_tokens
from wellspoken.terminal import progress_bar

_PLAUSIBLE_SHARE = 0.1

_NEW_TOKENS_BY_DEFAULT = 128


class Step(NamedTuple):
    """What is known when the next token is chosen."""

    logits: Tensor  # [rows, vocabulary]
    bare_logits: Tensor | None  # the same without the context, where asked for
    history: Tensor  # [rows, length]: prompt and reply so far, padded on the left
    rows: Tensor  # which of the prompts are still being answered


def likeliest(step: Step) -> Tensor:
    return step.logits.argmax(-1)


@torch.no_grad()
def choices(
    model: Any,
    prompts: Prompts,
    stop_tokens: Collection[int],
    max_new_tokens: int,
    choose: Callable[[Step], Tensor] = likeliest,
    bare_prompt: Sequence[int] | None = None,
) -> Iterator[tuple[Tensor, Tensor]]:
    """At each step, the rows that are still writing and their tokens. Finished rows leave."""
    readers = [read(model, prompts)]
    if bare_prompt is not None:
        readers.append(read(model, [bare_prompt] * len(prompts)))
    history = padded(prompts, left=True).to(model.device)
    rows = torch.arange(len(prompts), device=model.device)
    stops = rows.new_tensor(list(stop_tokens))
    for said in range(max_new_tokens):
        logits, *bare = (reader.logits for reader in readers)
        chosen = choose(Step(logits, bare[0] if bare else None, history, rows))
        yield rows, chosen
        going = torch.isin(chosen, stops, invert=True).nonzero()[:, 0]
        if len(going) == 0 or said + 1 == max_new_tokens:
            return
        rows, chosen = rows[going], chosen[going]
        history = torch.cat([history[going], chosen[:, None]], dim=1)
        for reader in readers:
            reader.advance(going, chosen)


def decode(model: Any, prompts: Prompts, *how: Any) -> list[list[int]]:
    """The `choices` of each prompt, with the stop token if one is reached."""
    written: list[list[int]] = [[] for _ in prompts]
    for rows, chosen in choices(model, prompts, *how):
        for row, token in zip(rows.tolist(), chosen.tolist(), strict=True):
            written[row].append(token)
    return written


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


class TokenPicker:
    """Picks each row's next token as `decoding` says: a step to [rows]."""

    def __init__(self, decoding: Decoding, stop_tokens: list[int], device: torch.device) -> None:
        self.decoding, self.stop_tokens = decoding, stop_tokens
        self.random = torch.Generator(device).manual_seed(decoding.seed)
        self.limits: list[Any] = [TopKLogitsWarper(decoding.top_k)] if decoding.top_k else []
        self.limits += [TopPLogitsWarper(decoding.top_p)] if decoding.top_p < 1 else []

    def __call__(self, step: Step) -> Tensor:
        logits = self.penalised(step.logits, step.history)
        if step.bare_logits is not None:
            logits = guided(logits, step.bare_logits, self.decoding.guidance)
        if not self.decoding.temperature:
            return logits.argmax(-1)
        logits = logits / self.decoding.temperature
        for limit in self.limits:
            logits = limit(step.history, logits)
        return torch.multinomial(logits.softmax(-1), 1, generator=self.random)[:, 0]

    def penalised(self, logits: Tensor, history: Tensor) -> Tensor:
        lowered = discourage_repeats(logits, history, self.decoding)
        if lowered is not logits:
            # Every earlier turn ends with a stop token, and ending this one repeats nothing.
            lowered[:, self.stop_tokens] = logits[:, self.stop_tokens]
        return lowered


def beam_search(
    model: Any,
    prompts: Sequence[Sequence[int]],
    max_new_tokens: int,
    chooser: TokenPicker,
    best: int,
) -> list[list[int]]:
    """So many of the `best` replies to the first prompt, then to the second, and so on."""
    encoder_decoder, beams = model.config.is_encoder_decoder, chooser.decoding.beams
    tokens = padded(prompts, left=not encoder_decoder).to(model.device)
    context = padded(prompts, left=True).to(model.device).repeat_interleave(beams, 0)
    given = 1 if encoder_decoder else tokens.shape[1]

    def penalise(so_far: Tensor, scores: Tensor) -> Tensor:
        return chooser.penalised(scores, torch.cat([context, so_far[:, given:]], dim=1))

    options = GenerationConfig(
        num_beams=beams,
        num_return_sequences=best,
        do_sample=False,
        max_new_tokens=max_new_tokens,
        eos_token_id=chooser.stop_tokens,
        pad_token_id=chooser.stop_tokens[0],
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
    return [_up_to_stop(row, chooser.stop_tokens) for row in output[:, given:].tolist()]


def _up_to_stop(tokens: list[int], stop_tokens: list[int]) -> list[int]:
    ends = (place + 1 for place, token in enumerate(tokens) if token in stop_tokens)
    return tokens[: next(ends, None)]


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
        new_tokens, room = self._lengths(decoding)
        prompts = [self._readable(prompt, room) for prompt in prompts]
        chooser, count = self._chooser(decoding), decoding.beams if all_beams else 1
        written: list[list[int]] = [[]] * (len(prompts) * count)
        bar = progress_bar("Replying", len(prompts), "replies")
        bar.disable |= not show
        with evaluating(self.model), in_step(self.model), bar:
            for rows in batches(self.model, prompts, new_tokens, decoding.beams):
                batch = [prompts[row] for row in rows]
                if decoding.beams > 1:
                    replies = beam_search(self.model, batch, new_tokens, chooser, count)
                else:
                    how = self.stop_tokens, new_tokens, chooser, self._bare_prompt(decoding)
                    replies = decode(self.model, batch, *how)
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
        """One reply's tokens so far, after each new one. Not for beam search."""
        new_tokens, room = self._lengths(decoding)
        how = self.stop_tokens, new_tokens, self._chooser(decoding), self._bare_prompt(decoding)
        tokens: list[int] = []
        with evaluating(self.model):
            for _, chosen in choices(self.model, [self._readable(prompt, room)], *how):
                tokens = tokens + chosen.tolist()
                yield tokens

    def render(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[RenderedPrompt]:
        """The prompts as tokens, shortened where a reply would not fit after them."""
        room = self._lengths(decoding)[1]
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

    def _lengths(self, decoding: Decoding) -> tuple[int, int]:
        """The most tokens for a reply, and for its prompt."""
        limit = position_limit(self.model.config)
        saved = stated_reply_length(self.model)
        new_tokens = decoding.max_new_tokens or saved or min(_NEW_TOKENS_BY_DEFAULT, limit // 2)
        if new_tokens >= limit:
            raise InputError(f"This model holds {limit} tokens. Ask for fewer --max-new-tokens.")
        return new_tokens, limit - (0 if self.renderer.encoder_decoder else new_tokens)

    def _chooser(self, decoding: Decoding) -> TokenPicker:
        return TokenPicker(decoding, self.stop_tokens, self.model.device)

    def _bare_prompt(self, decoding: Decoding) -> list[int] | None:
        return self.renderer.bare_prompt if decoding.guidance else None
