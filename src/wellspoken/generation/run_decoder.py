"""A stored model in memory, with whatever else its run replies with."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from wellspoken.choices import ReplyPrecision
from wellspoken.data.conversation import Prompt
from wellspoken.errors import InputError
from wellspoken.generation.engine import Sampler
from wellspoken.generation.int8 import int8_pays, is_small, try_int8
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion
from wellspoken.models.hardware import best_device, dtype_of
from wellspoken.models.kernels.attention import try_packing
from wellspoken.models.loading import load_config, load_model, load_tokenizer, stored_dtype
from wellspoken.rendering.renderer import RenderedPrompt, Renderer
from wellspoken.rendering.template_patches import allow_tool_results
from wellspoken.runs.folder import RunFolder, model_location
from wellspoken.terminal import note

# By objective, for the runs that reply with more than their weights.
_DECODERS = {
    "mmi": "wellspoken.research.baselines.mmi:MmiDecoder",
    "cvae": "wellspoken.research.baselines.latent:LatentDecoder",
    "dialogwae": "wellspoken.research.baselines.latent:LatentDecoder",
}
_WITH_A_MEMORY = "wellspoken.replying.replier:Replier"


class RunDecoder:
    def __init__(self, run: str | Path, precision: ReplyPrecision) -> None:
        self.run, self._location, self._precision = RunFolder(run), model_location(run), precision
        tokenizer = load_tokenizer(self._location)
        allow_tool_results(tokenizer)
        self.renderer = Renderer(tokenizer, load_config(self._location).is_encoder_decoder)

    @cached_property
    def sampler(self) -> Sampler:
        """Loads the weights, unless `serve` has put a sampler of its own here."""
        return Sampler(_replying_model(self._location, self._precision), self.renderer)

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        rendered = self.render(prompts, decoding)
        written = self.sampler.sample([r.tokens for r in rendered], decoding, show=len(prompts) > 1)
        return list(map(self.sampler.completion, rendered, written))

    def stream(self, prompt: Prompt, decoding: Decoding) -> Iterator[Completion]:
        """The reply as it grows. That of a beam search comes whole."""
        if decoding.beams > 1:
            yield from self.complete([prompt], decoding)
            return
        (rendered,) = self.render([prompt], decoding)
        for tokens in self.sampler.stream(rendered.tokens, decoding):
            yield self.sampler.completion(rendered, tokens)

    def render(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[RenderedPrompt]:
        """The prompts as tokens, with a note of what the model cannot be shown."""
        rendered = self.sampler.render(prompts, decoding)
        if shortened := sum(bool(each.dropped_turns or each.cut) for each in rendered):
            note(f"Contexts shortened to fit the model, oldest turns first: {shortened:,}")
        template = self.sampler.renderer.template
        if unseen := sum(
            (bool(tools) and not template.takes_tools)
            or (any(each.tool_calls for each in messages) and not template.takes_calls)
            for messages, tools in prompts
        ):
            note(f"Prompts whose tools or calls this model's chat template leaves out: {unseen:,}")
        elif any(each.tools for each in prompts) and not self.sampler.renderer.reads_calls:
            note("This model's way of writing tool calls is not understood, so they count as text.")
        return rendered


def _replying_model(location: str, precision: ReplyPrecision) -> Any:
    config = load_config(location)
    if precision == "int8" or (precision == "auto" and int8_pays(config)):
        model = load_model(location, stored_dtype(config))
        if try_int8(model):
            return model
        if precision == "int8":
            raise InputError(f"{location} cannot reply in int8. Leave out --precision.")
    is_exact = precision == "auto" and is_small(config)
    model = load_model(location, dtype_of("float32" if is_exact else precision)).to(best_device())
    try_packing(model)
    return model


def open_decoder(run: str | Path, precision: ReplyPrecision) -> RunDecoder:
    folder = RunFolder(run)
    own = (
        _WITH_A_MEMORY
        if folder.has_memory
        else _DECODERS.get(folder.stored_recipe().get("objective", ""))
    )
    return (resolve_name(own) if own else RunDecoder)(run, precision)
