"""The contrast between a better and a worse reply, whoever ranked them.

It is direct preference optimisation (Rafailov et al. 2023). That alone is also met by making both
replies unlikely, so something holds the model: the better reply's likelihood, or a guide.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import kl_div, logsigmoid

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch
from wellspoken.models.examples import Side
from wellspoken.models.likelihood import chunks, log_probs_of, token_log_probs
from wellspoken.objectives.base import NLL, Objective, Outcome, Progress, Setup, Stage
from wellspoken.objectives.parts.guide import Guide, GuideSettings
from wellspoken.objectives.parts.pair_examples import contrast_examples

CONTRAST_LOSS = "contrast_loss"

_LONGEST_HISTORY = 1024  # The tokens in which the guide looks for an echo.


class Weighting(NamedTuple):
    beta: float = 0.1  # DPO's: the higher, the sooner a pair counts as learnt.
    likelihood: float = 0.02  # For each nat of the better reply.


class Contrast(Objective):
    def __init__(
        self, weighting: Weighting, setup: Setup, guide: GuideSettings | None = None
    ) -> None:
        super().__init__()
        self.weighting, self.guide = weighting, guide and Guide(guide, setup)
        setup.backbone.dropout = False  # Its noise would drown the difference from the reference.
        self.reference = [setup.backbone.frozen_copy()]  # In a list, so that it is not saved.

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        host, device = batch.on_host, backbone.device
        if not host.side.any():  # Validation on people's replies alone.
            nll = -token_log_probs(backbone, batch).sum()
            return Outcome(nll, {NLL: (nll.detach(), len(batch.targets))})
        reference = self.reference[0].to(device)
        with torch.no_grad():
            before = reference(batch).tokens
        side = host.side[host.reply]
        # Only the reference reads the blind drafts.
        states = backbone(host.only(host.side != Side.BLIND).to(device)).tokens
        trained, is_ranked = side[side != Side.BLIND], side.abs() == Side.BETTER
        ranked = batch.places(is_ranked)

        targets, reply = batch.targets[ranked, None], batch.reply[ranked]
        own_states = states[batch.places(trained != Side.DRAFT)]
        log_probs = log_probs_of(backbone, own_states, targets)[:, 0]
        gains = log_probs - log_probs_of(reference, before[ranked], targets)[:, 0]
        pairs, place = host.pair[host.reply][is_ranked].unique(return_inverse=True)
        place = place.to(device, non_blocking=True)
        margins = gains.new_zeros(len(pairs)).index_add(0, place, batch.side[reply] * gains)
        contrast = -logsigmoid(self.weighting.beta * margins).sum()
        nll = -log_probs[batch.places(side[is_ranked] == Side.BETTER)]
        outcome = Outcome(contrast + self.weighting.likelihood * nll.sum())
        outcome.tallies[NLL] = nll.detach().sum(), len(nll)
        outcome.tallies[CONTRAST_LOSS] = contrast.detach(), len(margins)
        outcome.tallies["accuracy"] = (margins > 0).sum(), len(margins)

        if self.guide and (side == Side.DRAFT).any():
            tokens, shares = _guided(self.guide, reference, before, batch)
            own = log_probs_of(backbone, states[batch.places(trained == Side.DRAFT)], tokens)
            outcome.loss += self.guide.settings.weight * kl_div(own, shares, reduction="sum")
        return outcome


@torch.no_grad()
def _guided(guide: Guide, model: Backbone, states: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """The guide's targets for each token of the drafts, from the model's states for the batch."""
    host = batch.on_host
    side = host.side[host.reply]
    readings = [states[batch.places(side == each)] for each in (Side.DRAFT, Side.BLIND)]
    drafts = host.only(host.side == Side.DRAFT).to(model.device)
    history, said = drafts.history(min(drafts.tokens.shape[1], _LONGEST_HISTORY)), drafts.said
    parts = []
    for rows in chunks(readings[0], model.vocabulary_size):
        seeing, blind = (model.logits(each[rows]).float().log_softmax(1) for each in readings)
        parts.append(guide.targets(seeing, blind, history[rows], said[rows]))
    tokens, shares = map(torch.cat, zip(*parts, strict=True))
    return tokens, shares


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
