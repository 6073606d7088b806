"""Maximum mutual information (Li et al. 2016a): a backward model reranks the beams."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from wellspoken.choices import ReplyPrecision
from wellspoken.data import Message
from wellspoken.data.conversation import Conversation, Prompt, pairs_of, spoken
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion
from wellspoken.generation.run_decoder import RunDecoder
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import Tokens, reply_log_probs
from wellspoken.models.loading import load_model, position_limit
from wellspoken.rendering.examples import Example
from wellspoken.rendering.renderer import Renderer
from wellspoken.training.mle import Mle
from wellspoken.training.objective import Settings, Split, Stage

BACKWARD = "backward"  # The side model that gives the last turn from the reply.


class MmiSettings(Settings):
    stands_alone: ClassVar[bool] = False

    beams: int = Field(10, ge=2)
    backward_weight: float = Field(0.5, ge=0, le=1)
    length_bonus: float = 0.5  # nats for each token

    def stages(self) -> list[Stage]:
        return [Stage("likelihood", lambda _: Mle()), backward_stage(1.0)]


def backward_stage(share: float) -> Stage:
    return Stage(BACKWARD, lambda _: Mle(), share, make_examples=_swapped, side_model=BACKWARD)


def _swapped(split: Split) -> list[Example]:
    """Each reply as a prompt, answered by the turn that came before it."""
    swapped = [
        Conversation((Message("user", pair.reply), Message("assistant", pair.exchange.last_turn)))
        for pair in pairs_of(split.conversations)
    ]
    return split.render(swapped)


class MmiDecoder(RunDecoder):
    """Of the beams, it picks the one that best predicts the last turn too."""

    def __init__(self, run: str | Path, precision: ReplyPrecision) -> None:
        super().__init__(run, "float32" if precision == "auto" else precision)
        model, backward = self.sampler.model, load_model(self.run.path / BACKWARD)
        self.settings = self.run.stored_recipe()["settings"]
        self.forward, self.backward = Backbone(model), Backbone(backward.to(model.device))

    @torch.no_grad()
    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        rendered = self.render(prompts, decoding)
        if decoding.temperature or decoding.guidance:
            raise InputError(
                "An mmi run picks among beams, so it takes no temperature or guidance. "
                "For those, give the run's model/ folder."
            )
        count = decoding.beams if decoding.beams > 1 else self.settings["beams"]
        wide = replace(decoding, beams=count)
        tokens = [each.tokens for each in rendered]
        beams = self.sampler.sample(tokens, wide, all_beams=True, show=len(prompts) > 1)
        last_turns = ["".join(spoken(prompt.messages)[-1:]) for prompt in prompts]
        of_each = (beams[start : start + count] for start in range(0, len(beams), count))
        written = map(self._best_of, of_each, tokens, last_turns)
        return list(map(self.sampler.completion, rendered, written))

    def stream(self, prompt: Prompt, decoding: Decoding) -> Iterator[Completion]:
        yield from self.complete([prompt], decoding)

    def _best_of(self, beams: list[list[int]], prompt: Tokens, last_turn: str) -> list[int]:
        renderer, count = self.sampler.renderer, len(beams)
        said = [
            [token for token in beam if token not in self.sampler.stop_tokens] for beam in beams
        ]
        ended = [[*tokens, renderer.stop_token] for tokens in said]
        scores = mutual_information_score(
            reply_log_probs(self.forward, [prompt] * count, ended),
            backward_log_probs(self.backward, renderer, said, [last_turn] * count),
            torch.tensor(list(map(len, said)), device=self.forward.device),
            self.settings,
        )
        return beams[int(scores.argmax())]


def mutual_information_score(
    forward: Tensor, backward: Tensor, lengths: Tensor, settings: Mapping[str, Any]
) -> Tensor:
    """(1 - λ) log p(reply | context) + λ log p(last turn | reply) + a bonus for each token."""
    weight = settings["backward_weight"]
    return (1 - weight) * forward + weight * backward + settings["length_bonus"] * lengths


def backward_log_probs(
    backward: Backbone,
    renderer: Renderer,
    replies: Sequence[Tokens],
    last_turns: Sequence[str],
    mean: bool = False,
) -> Tensor:
    """The log of p(last turn | reply) for each pair, as [pairs]; with `mean`, per token."""
    room = position_limit(backward.model.config)
    prompts = [as_prompt(renderer, renderer.text_of(reply), room) for reply in replies]
    return reply_log_probs(backward, prompts, list(map(renderer.reply, last_turns)), mean)


def as_prompt(renderer: Renderer, text: str, room: int) -> list[int]:
    return renderer.prompt([Message("user", text)], room).tokens
