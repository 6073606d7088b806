"""A run that stays open and replies to many requests at once, by the path that `generate` takes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from wellspoken.data import Prompt
from wellspoken.data.characters import member
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding, ServerOptions
from wellspoken.generation.reply import Completion
from wellspoken.generation.run_decoder import open_decoder
from wellspoken.generation.systems.model import ChatModel
from wellspoken.runs.folder import model_location
from wellspoken.serving.backend import Backend, BackendSampler
from wellspoken.serving.scheduler import BatchingSampler
from wellspoken.serving.sharing import SharedSampler, Ticket


class ServedModel(ChatModel):
    def __init__(
        self,
        location: str | Path,
        decoding: Decoding,
        server: ServerOptions | None = None,
        backend: str | None = None,
        character: str | None = None,
    ) -> None:
        super().__init__(location, server)
        if character and not self.cast:
            raise InputError(f"{location} has no cast. Leave out --character.")
        self._character = member(character, self.cast) if character else next(iter(self.cast), None)
        self._opened = decoder = open_decoder(location, self.precision)
        self.sampler: SharedSampler
        if backend:
            drafter = Backend(backend, server)
            self.sampler = BackendSampler(model_location(location), decoder.renderer, drafter)
        else:
            self.sampler = BatchingSampler(decoder.sampler.model, decoder.renderer)
        decoder.sampler, self.decoding = self.sampler, decoding
        self._longest_reply = self.sampler.lengths(decoding)[0]

    def as_trained(self, prompt: Prompt, *speakers: str | None) -> Prompt:
        return super().as_trained(prompt, *speakers, self._character)

    def reply_in_turn(
        self,
        prompt: Prompt,
        decoding: Decoding,
        ticket: Ticket,
        on_growth: Callable[[Completion], None] | None = None,
    ) -> Completion:
        """For any thread. `decoding` can shorten the reply, but not lengthen it."""
        if (decoding.max_new_tokens or 0) >= self._longest_reply:
            decoding = replace(decoding, max_new_tokens=self.decoding.max_new_tokens)
        with self.sampler.turn(ticket):
            if on_growth is None:
                return self.complete([prompt], decoding)[0]
            for completion in self.complete_gradually(prompt, decoding):
                on_growth(completion)
            return completion
