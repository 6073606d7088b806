"""The contrast between a better and a worse reply, whoever ranked them.

It is direct preference optimisation (Rafailov et al. 2023). A little of the better reply's
likelihood is added, as the contrast alone is also met by making both replies unlikely.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from wellspoken.data import Message
from wellspoken.data.preferences import Preference
from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch
from wellspoken.models.examples import Example, Span
from wellspoken.models.likelihood import token_log_probs
from wellspoken.objectives.base import NLL, Objective, Outcome, Progress, Setup, Stage
from wellspoken.objectives.parts.examples import Split

CONTRAST_LOSS = "contrast_loss"

_PAIRS_TOGETHER = 8  # Attention holds the conversation once for each, which bounds them.


class Weighting(NamedTuple):
    beta: float = 0.1  # DPO's: the higher, the sooner a pair counts as learnt.
    likelihood: float = 0.02  # For each nat of the better reply.


class Contrast(Objective):
    def __init__(self, weighting: Weighting, setup: Setup) -> None:
        super().__init__()
        self.weighting = weighting
        setup.backbone.dropout = False  # Its noise would drown the difference from the reference.
        self.reference = [setup.backbone.frozen_copy()]  # In a list, so that it is not saved.

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        log_probs = token_log_probs(backbone, batch)
        wanted = log_probs[batch.side[batch.reply] >= 0]
        loss = -self.weighting.likelihood * wanted.sum()
        outcome = Outcome(loss, {NLL: (-wanted.detach().sum(), len(wanted))})
        if batch.side.any():
            with torch.no_grad():
                before = token_log_probs(self.reference[0].to(backbone.device), batch)
            margins = _margins(log_probs - before, batch)
            contrast = -logsigmoid(self.weighting.beta * margins).sum()
            outcome.loss = loss + contrast
            outcome.tallies[CONTRAST_LOSS] = contrast.detach(), len(margins)
            outcome.tallies["accuracy"] = (margins > 0).sum(), len(margins)
        return outcome


def _margins(gains: Tensor, batch: Batch) -> Tensor:
    """From each reply token's gain to each pair's: the better reply's sum less the worse one's."""
    pairs, place = batch.pair.unique(return_inverse=True)
    signed = gains * batch.side[batch.reply]
    return gains.new_zeros(len(pairs)).index_add(0, place[batch.reply], signed)


def preference_stage(beta: float | None) -> Stage:
    """The last stage of a run with `--preferences`."""
    weighting = Weighting() if beta is None else Weighting(beta)
    return Stage(
        "preferences",
        lambda setup: Contrast(weighting, setup),
        learning_rate=0.2,
        make_examples=contrast_examples,
        selects_by=CONTRAST_LOSS,
    )


def contrast_examples(split: Split) -> list[Example]:
    """The split's preferences; without any, its plain examples.

    Where the model reads a shared opening once, the pairs of a conversation go together.
    """
    if not split.preferences:
        return list(split.examples)
    pairs = [_rendered(each, number, split) for number, each in enumerate(split.preferences)]
    pairs.sort(key=lambda pair: pair[0].tokens[: pair[0].spans[0].start].tobytes())
    groups = _in_conversations(pairs, _PAIRS_TOGETHER if split.shares_openings else 1)
    return [replace(group[-1][0], rivals=(group[-1][1], *sum(group[:-1], ()))) for group in groups]


def _rendered(preference: Preference, number: int, split: Split) -> tuple[Example, Example]:
    renderer, limit = split.renderer, split.max_length

    def tokens(reply: Message, is_cut: bool = False) -> list[int]:
        whole = renderer.reply(reply)
        return (whole[:-1] or whole if is_cut else whole)[: limit - min(limit // 4, 64)]

    better = tokens(preference.chosen)
    worse = tokens(preference.rejected, preference.rejected_is_cut)
    room = limit - (0 if renderer.encoder_decoder else max(len(better), len(worse)))
    prompt = renderer.prompt(preference.prompt.messages, room, preference.prompt.tools).tokens
    return (
        Example.of(prompt, better, Span(0, 0, pair=number, side=1)),
        Example.of(prompt, worse, Span(0, 0, pair=number, side=-1)),
    )


def _in_conversations(
    pairs: list[tuple[Example, Example]], most: int
) -> Iterator[list[tuple[Example, Example]]]:
    """Runs of pairs in which each prompt opens the next."""
    group = pairs[:1]
    for pair in pairs[1:]:
        shared = group[-1][0].spans[0].start
        goes_on = np.array_equal(group[-1][0].tokens[:shared], pair[0].tokens[:shared])
        if len(group) == most or not goes_on:
            yield group
            group = []
        group.append(pair)
    yield group
