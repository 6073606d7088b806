"""The one sampler: `generate`, chat, validation and the objectives all write replies with it."""

from collections.abc import Iterator, Sequence
from typing import Any

from wellspoken.data import Prompt
from wellspoken.errors import InputError
from wellspoken.generation.batching import batches
from wellspoken.generation.beams import beam_search
from wellspoken.generation.choosing import Chooser
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.kv_cache import Prompts
from wellspoken.generation.reply import Completion
from wellspoken.generation.token_loop import choices, decode
from wellspoken.models.loading import position_limit, require_embedding, stated_reply_length
from wellspoken.models.probing import evaluating
from wellspoken.models.renderer import RenderedPrompt, Renderer, stop_tokens
from wellspoken.models.sharing import in_step
from wellspoken.terminal import progress_bar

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

    def _chooser(self, decoding: Decoding) -> Chooser:
        return Chooser(decoding, self.stop_tokens, self.model.device)

    def _bare_prompt(self, decoding: Decoding) -> list[int] | None:
        return self.renderer.bare_prompt if decoding.guidance else None
