"""Group-wise contrastive learning (Cai et al. 2020), against a frozen reference model."""

from functools import partial

import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional

from wellspoken.models.backbone import Backbone
from wellspoken.models.likelihood import reply_log_probs
from wellspoken.rendering.batch import Batch
from wellspoken.research.baselines.own_replies import random_replies
from wellspoken.research.settings import AfterLikelihood
from wellspoken.text.vectors import load_vectors
from wellspoken.training.mle import Mle
from wellspoken.training.objective import Objective, Outcome, Progress, Setup, Stage


class GclSettings(AfterLikelihood):
    has_reference = True

    group: PositiveInt = 3  # positives and negatives on each side of a pair
    anchors: PositiveInt = 8  # the pairs of each batch that get a group

    def stages(self) -> list[Stage]:
        # It does not train likelihood, so the last checkpoint is kept.
        stage = Stage("gcl", partial(Gcl, self), learning_rate=0.1, selects_after=1)
        return self.after_likelihood(stage)


def contrastive_loss(gain: Tensor, matching: Tensor) -> Tensor:
    """-log(1/2 + s (sigmoid(D) - 1/2)), in a form that stays finite."""
    sides = functional.logsigmoid(torch.stack([gain, -gain]))
    return -(sides + (torch.stack([1 + matching, 1 - matching]) / 2).log()).logsumexp(0)


class Groups:
    """Retrieval and matching scores, both by the cosines of sentence vectors."""

    def __init__(self, setup: Setup, size: int) -> None:
        exchanges = [pair.exchange for pair in setup.pairs]
        turns = [exchange.last_turn for exchange in exchanges]
        replies = [reply for _, reply in exchanges]
        vectors = load_vectors(setup.vectors)
        statistics = vectors.gather(turns + replies)
        self.turns, self.replies = (
            functional.normalize(torch.tensor(vectors.embed_sentences(texts, statistics)).float())
            for texts in (turns, replies)
        )
        self.size = min(size, len(exchanges) - 1)

    def of(self, anchors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each anchor, a row of contexts' numbers, of replies' numbers, and of their scores.

        A like context lends its reply, and a like reply its context. Random ones are negatives.
        """
        own = anchors[:, None]
        lenders, scores = [], []
        for likeness in (self.turns, self.replies):
            cosines = likeness[anchors] @ likeness.T
            nearest = cosines.scatter(1, own, -1).topk(self.size).indices
            random = torch.randint(len(likeness), nearest.shape)
            lenders.append(torch.cat([nearest, random], dim=1))
            cosines = cosines.gather(1, lenders[-1]).clamp(0, 1)
            scores += [cosines[:, : self.size], cosines[:, self.size :] - 1]
        contexts = torch.cat([own, own.expand_as(lenders[0]), lenders[1]], dim=1)
        replies = torch.cat([own, lenders[0], own.expand_as(lenders[1])], dim=1)
        return contexts, replies, torch.cat([torch.ones(len(own), 1), *scores], dim=1)


class Gcl(Objective):
    def __init__(self, settings: GclSettings, setup: Setup) -> None:
        super().__init__()
        self.settings, self.likelihood = settings, Mle()
        self.groups = Groups(setup, settings.group)
        self.reference = [setup.backbone.frozen_copy()]  # In a list, so that it is not saved.
        self.tokens = {
            span.pair: (example.tokens[: span.start], example.tokens[span.start : span.end])
            for example in setup.examples
            for span in example.spans
        }

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        if not self.training:
            return self.likelihood(backbone, batch, progress)
        contexts, replies, matching = self.groups.of(
            batch.pair[random_replies(batch, self.settings.anchors)].cpu()
        )
        pairs = (
            [self.tokens[number][0].tolist() for number in contexts.flatten().tolist()],
            [self.tokens[number][1].tolist() for number in replies.flatten().tolist()],
        )
        with torch.no_grad():
            reference = reply_log_probs(self.reference[0].to(backbone.device), *pairs)
        gain = (reply_log_probs(backbone, *pairs) - reference).view_as(matching)
        losses = contrastive_loss(gain, matching.to(gain.device))
        positive = (matching > 0).to(gain.device)
        means = [
            (losses * side).sum(1) / side.sum(1).clamp(min=1) for side in (positive, ~positive)
        ]
        return Outcome((means[0] + means[1]).mean() * len(batch.row))
