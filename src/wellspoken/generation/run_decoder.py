"""A stored model in memory, with whatever else its run replies with."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from wellspoken.data.conversation import Prompt, spoken
from wellspoken.generation.decoding_options import Decoding
from wellspoken.generation.latents import PriorDraws, load_prior
from wellspoken.generation.mutual_information import BACKWARD, MutualInformation
from wellspoken.generation.reply import Completion
from wellspoken.generation.reranking import Reranker
from wellspoken.generation.sampler import Sampler
from wellspoken.models.hardware import Precision, best_device, dtype_of
from wellspoken.models.loading import load_model, load_tokenizer
from wellspoken.models.packed_attention import try_packing
from wellspoken.models.preludes import allow_tool_results
from wellspoken.models.priors import conditioning
from wellspoken.models.renderer import RenderedPrompt, Renderer
from wellspoken.runs.folder import RunFolder, model_location
from wellspoken.terminal import note


class RunDecoder:
    def __init__(self, run: str | Path, precision: Precision) -> None:
        self._run, location = RunFolder(run), model_location(run)
        model = load_model(location, dtype_of(precision)).to(best_device())
        tokenizer = load_tokenizer(location)
        try_packing(model)
        allow_tool_results(tokenizer)
        self.sampler = Sampler(model, Renderer(tokenizer, model.config.is_encoder_decoder))
        self._latents, self._mutual_information = None, None
        if prior := load_prior(self._run):
            self._latents = PriorDraws(prior.to(model.device))
            conditioning(model, self._latents)
        if (recipe := self._run.stored_recipe()).get("objective") == "mmi":
            backward = load_model(self._run.path / BACKWARD)
            self._mutual_information = MutualInformation(self.sampler, backward, recipe["settings"])

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        rendered = self._render(prompts, decoding)
        tokens = [each.tokens for each in rendered]
        if picker := self._picker(decoding):
            written = picker.best([spoken(each.messages) for each in prompts], tokens, decoding)
        else:
            written = self.sampler.sample(tokens, decoding, show=len(prompts) > 1)
        return list(map(self.sampler.completion, rendered, written))

    def stream(self, prompt: Prompt, decoding: Decoding) -> Iterator[Completion]:
        """The reply as it grows. A reply that is picked among several comes whole."""
        if decoding.beams > 1 or self._picker(decoding):
            yield from self.complete([prompt], decoding)
            return
        (rendered,) = self._render([prompt], decoding)
        for tokens in self.sampler.stream(rendered.tokens, decoding):
            yield self.sampler.completion(rendered, tokens)

    def _picker(self, decoding: Decoding) -> MutualInformation | Reranker | None:
        return self._mutual_information or (self._reranker if decoding.rerank else None)

    @cached_property
    def _reranker(self) -> Reranker:
        return Reranker(self.sampler, self._run)

    def _render(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[RenderedPrompt]:
        if self._latents:
            self._latents.seed = decoding.seed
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
