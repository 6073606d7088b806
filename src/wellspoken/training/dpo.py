"""DPO on pairs of a chosen and a rejected reply, whoever ranked them.

DPO alone is also met by making both replies unlikely, so the chosen one's likelihood counts too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from wellspoken.data import Message
from wellspoken.data.preferences import Preference
from wellspoken.losses import dpo_loss
from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import log_probs_of
from wellspoken.rendering.batch import Batch, sent
from wellspoken.rendering.examples import Example, Side, Span, part_limit
from wellspoken.rendering.renderer import Renderer
from wellspoken.training.objective import (
    NLL,
    Objective,
    Outcome,
    Progress,
    Setup,
    Split,
    SumAndCount,
)

DEFAULT_BETA = 0.1
DPO_LOSS = "contrast_loss"  # Its name in the logs.

_PAIRS_TOGETHER = 12

# The rows of one pair, the chosen reply first: for each, its prompt's messages and its tokens.
Sides = Mapping[Side, tuple[Sequence[Message], list[int]]]


class Dpo(Objective):
    """The reference is the model as the stage begins."""

    def __init__(self, setup: Setup, beta: float, nll_weight: float) -> None:
        super().__init__()
        self.beta, self.nll_weight = beta, nll_weight
        setup.backbone.dropout = False  # Its noise would drown the difference from the reference.
        self.reference = [setup.backbone.frozen_copy()]  # In a list, so that it is not saved.

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        reference = self.reference[0].to(backbone.device)
        with torch.no_grad():
            reference_states = reference(batch).tokens
        return self.on_pairs(backbone, backbone(batch).tokens, reference_states, batch)

    def on_pairs(
        self, backbone: Backbone, states: Tensor, reference_states: Tensor, batch: Batch
    ) -> Outcome:
        """`batch` has only chosen and rejected replies. Both states are [its tokens, width]."""
        host, targets = batch.on_host, batch.targets[:, None]
        log_probs = log_probs_of(backbone, states, targets)[:, 0]
        reference_log_probs = log_probs_of(self.reference[0], reference_states, targets)[:, 0]
        pairs, pair = host.pair[host.reply].unique(return_inverse=True)
        pair, sign = sent(pair, states.device), batch.side[batch.reply]

        loss, margins = dpo_loss(log_probs, reference_log_probs, pair, sign, len(pairs), self.beta)
        nll = -log_probs[batch.places(host.side[host.reply] == Side.CHOSEN)]

        metrics: dict[str, SumAndCount] = {
            NLL: (nll.detach().sum(), len(nll)),
            DPO_LOSS: (loss.detach(), len(pairs)),
            "accuracy": ((margins > 0).sum(), len(pairs)),
        }
        return Outcome(loss + self.nll_weight * nll.sum(), metrics)


def pair_examples(pairs: Sequence[Preference], split: Split) -> list[Example]:
    longest = part_limit(split.max_length)
    return examples_of(pairs, [sides_of(each, split.renderer, longest) for each in pairs], split)


def sides_of(pair: Preference, renderer: Renderer, longest: int) -> Sides:
    """Each reply is cut to `longest` tokens."""
    rejected = renderer.reply(pair.rejected)
    if pair.rejected_is_cut:  # Its writer never chose to stop.
        rejected = rejected[:-1] or rejected
    return {
        Side.CHOSEN: (pair.prompt.messages, renderer.reply(pair.chosen)[:longest]),
        Side.REJECTED: (pair.prompt.messages, rejected[:longest]),
    }


def examples_of(pairs: Sequence[Preference], sides: Sequence[Sides], split: Split) -> list[Example]:
    """Where the model reads a shared opening once, the pairs of a conversation go together."""
    rows = [
        _rows(own, pair, number, split)
        for number, (pair, own) in enumerate(zip(pairs, sides, strict=True))
    ]
    rows.sort(key=lambda own: own[0].tokens[: own[0].spans[0].start].tobytes())
    return [
        replace(last[0], rivals=(*last[1:], *(row for own in earlier for row in own)))
        for *earlier, last in _by_conversation(rows, split.shares_openings)
    ]


def _rows(sides: Sides, pair: Preference, number: int, split: Split) -> list[Example]:
    renderer, longest = split.renderer, max(len(reply) for _, reply in sides.values())
    room = split.max_length - (0 if renderer.encoder_decoder else longest)
    distinct = {id(messages): messages for messages, _ in sides.values()}
    prompts = {
        key: renderer.prompt(m, room, pair.prompt.tools).tokens for key, m in distinct.items()
    }
    return [
        Example.of(prompts[id(messages)], reply, Span(0, 0, pair=number, side=side))
        for side, (messages, reply) in sides.items()
    ]


def _by_conversation(
    pairs: list[list[Example]], shares_openings: bool
) -> Iterator[list[list[Example]]]:
    """Runs of pairs in which each prompt opens the next."""
    group, most = pairs[:1], _PAIRS_TOGETHER if shares_openings else 1
    for pair in pairs[1:]:
        shared = group[-1][0].spans[0].start
        goes_on = np.array_equal(group[-1][0].tokens[:shared], pair[0].tokens[:shared])
        if len(group) == most or not goes_on:
            yield group
            group = []
        group.append(pair)
    yield group
