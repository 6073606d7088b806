"""Attribute-aware contrastive learning (Tan et al.): eq. 13, from the parts beside this file."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import torch
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails
from torch import Tensor

from wellspoken.data import Conversation, pairs_of
from wellspoken.metrics.attributes.bins import ATTRIBUTES, Scorers
from wellspoken.models.backbone import Backbone, States
from wellspoken.models.kernels.cross_entropy import Learner, Shift, TokenLoss, token_loss
from wellspoken.rendering.batch import Batch, sent
from wellspoken.research.attribute.contrastive import (
    ContrastiveSettings,
    Peers,
    WithInBatchNegatives,
    in_batch_negatives,
    info_nce,
    similarity,
)
from wellspoken.research.attribute.indicators import (
    Indicators,
    choose,
    gumbel_noise,
    imbalance,
    indicator_loss,
    pair_features,
    perturbations,
    restore_meaning,
    router,
)
from wellspoken.research.settings import WeightedSettings, Weights
from wellspoken.training.objective import Outcome, Progress, Setup, Stage, SumAndCount

if TYPE_CHECKING:
    from wellspoken.personas.character import Character

KlTrains = Literal["positive", "negative", "model", "neither"]
_LEARNERS: dict[KlTrains, Learner] = {
    "positive": "shifted",
    "negative": "shifted",
    "model": "unshifted",
    "neither": "neither",
}


class OpenWeights(Weights, extra="allow"):
    """Attributes that were added from outside the package may be named too."""

    __pydantic_extra__: dict[str, NonNegativeFloat] = Field(init=False)

    @model_validator(mode="after")
    def _are_known(self) -> Self:
        for name in self.__pydantic_extra__.keys() - ATTRIBUTES.keys():
            unknown = InitErrorDetails(type="extra_forbidden", loc=(name,), input=name)
            raise ValidationError.from_exception_data("weights", [unknown])
        return self


class AttributeSettings(ContrastiveSettings, WeightedSettings):
    weights: OpenWeights = OpenWeights()
    negative_loss: bool = True
    positive_loss: bool = True
    router: bool = True
    negative_radius: PositiveFloat = 0.33  # Both radii are shares of the states' norm.
    positive_radius: PositiveFloat = 1.0
    perturbation_steps: PositiveInt = 1
    router_balance: NonNegativeFloat = 1.0
    contrast_weight: NonNegativeFloat = 7.0
    indicators_read: Literal["last_turn", "context"] = "last_turn"
    second_step: Literal["polyak", "radius"] = "radius"
    kl_trains: KlTrains = "neither"  # "negative" is our change to the method.

    @field_validator("weights")
    @classmethod
    def _needs_an_attribute(cls, weights: Weights) -> Weights:
        if not any(weight for _, weight in weights):
            raise ValueError("at least one attribute needs a weight above zero")
        return weights

    def stages(self) -> list[Stage]:
        return [Stage("attribute", partial(Attribute, self), selects_after=self.warm_up)]

    def binned_attributes(self) -> list[str]:
        return [name for name, weight in self.weights if weight]

    def label_replies(
        self, splits: Sequence[Sequence[Conversation]], vectors: str, character: "Character | None"
    ) -> list[np.ndarray]:
        """Whether each reply is in each attribute's good bin, by the training split's borders."""
        names, pairs = self.binned_attributes(), [pairs_of(s, with_calls=True) for s in splits]
        spoken = [row for row, pair in enumerate(pairs[0]) if pair.message.is_spoken] or slice(None)
        scorers = Scorers.fit(splits[0], [name for name in names if name != "character"], vectors)
        scores = [scorers.score([pair.exchange for pair in each]) for each in pairs]
        scorers.fit_bins(scores[0][spoken])
        bins = list(map(scorers.bins, scores))
        if character is None or "character" not in names:
            return bins
        odds = [character.log_odds([p.reply for p in s], [p.context for p in s]) for s in pairs]
        place, border = names.index("character"), np.median(odds[0][spoken])
        return [np.insert(b, place, o > border, axis=1) for b, o in zip(bins, odds, strict=True)]


class Attribute(WithInBatchNegatives):
    good_share: Tensor
    weights: Tensor

    def __init__(self, settings: AttributeSettings, setup: Setup) -> None:
        super().__init__(settings, setup)
        self.settings, self.names = settings, settings.binned_attributes()
        self.indicators = Indicators(len(self.names))
        self.router = router(len(self.names))
        spans = [span for example in setup.examples for span in example.spans]
        bins = np.array([span.bins for span in spans if not span.calls] or [spans[0].bins])
        good_share = torch.tensor(bins.mean(0), dtype=torch.float32).clamp(0.01, 0.99)
        weights = torch.tensor([weight for _, weight in settings.weights if weight])
        self.register_buffer("good_share", good_share, persistent=False)
        self.register_buffer("weights", weights, persistent=False)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        states, targets = backbone(batch), batch.targets
        # The heads are tiny, and cosines over τ need more digits than bfloat16 has.
        in_float32 = torch.autocast(backbone.device.type, enabled=False)
        with in_float32:
            context, reply = self.project_context(states.context), self.project_reply(states.reply)
            asked = self.asked(states)
            logits = self.indicators(asked, reply)
            # Attributes are of spoken replies.
            spoken = batch.places(~batch.on_host.calls)
            judged, bins = logits[:, spoken], batch.bins[spoken].T
            loss = indicator_loss(judged, bins, self.good_share) @ self.weights
        metrics = {} if self.training else self._recalls(judged, bins)
        if progress.step < self.warm_up * progress.total:
            tokens = token_loss(backbone, states.tokens, targets)
            metrics["nll"] = tokens.cross_entropy, len(batch.targets)
            return Outcome(tokens.total + loss, metrics)

        peers = Peers(reply, self.training)
        with in_float32:
            choices, balance = self._route(asked, reply, peers, progress.step)
            down, up = self.shifts(states, asked, choices)
        tokens, positive = self._likelihood_and_kl(backbone, states, down, up)
        with in_float32:
            contrasts = self._contrasts(states, context, reply, down, positive, peers)

        metrics["nll"] = tokens.cross_entropy, len(batch.targets)
        if not self.training:
            metrics["kl"] = tokens.kl.sum(), len(batch.targets)
            shares = zip((f"router/{name}" for name in self.names), choices.sum(0), strict=True)
            metrics |= {name: (value, len(reply)) for name, value in [*contrasts.items(), *shares]}
        loss = loss + self.settings.contrast_weight * sum(contrasts.values())
        return Outcome(tokens.total + loss + balance, metrics)

    def summarise(self, means: dict[str, float]) -> dict[str, float]:
        figures = {name: mean for name, mean in means.items() if not name.startswith("recall/")}
        for name in self.names:
            recalls = [mean for key, mean in means.items() if key.startswith(f"recall/{name}/")]
            if recalls:
                figures[f"balanced_accuracy/{name}"] = sum(recalls) / len(recalls)
        return figures

    def asked(self, states: States) -> Tensor:
        """What the indicators compare each reply with, as [replies, sentence width]."""
        is_whole = self.settings.indicators_read == "context"
        return self.project_context(states.context if is_whole else states.last_turn)

    def _route(
        self, context: Tensor, reply: Tensor, peers: Peers, step: int
    ) -> tuple[Tensor, Tensor | float]:
        """One-hot choices, and the penalty for favouring the easiest attribute."""
        noise = gumbel_noise(peers.total, len(self.names), step)[peers.own]
        noise = sent(noise, reply.device)
        if not self.settings.router:
            return choose(torch.zeros_like(noise), noise), 0.0
        logits = self.router(pair_features(context, reply).detach())
        choices = choose(logits, noise)
        penalty = imbalance(peers.gather(logits.softmax(-1)), peers.gather(choices.detach()))
        return choices, self.settings.router_balance * len(reply) * penalty

    def shifts(self, states: States, context: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        """Each reply's shift away from its chosen attribute, and toward it."""
        base_rates = states.mean_per_reply(states.tokens.detach().float().norm(dim=1, keepdim=True))
        scale = self.weights[:, None, None] * base_rates
        down, up = perturbations(
            lambda replies: self.indicators(context.detach(), self.project_reply(replies)),
            states.reply.detach().expand(len(self.names), -1, -1),
            self.settings.negative_radius * scale,
            self.settings.positive_radius * scale,
            self.settings.perturbation_steps,
        )
        chosen = choices.T[..., None]
        return (chosen * down).sum(0), (chosen * up).sum(0)

    def _likelihood_and_kl(
        self, backbone: Backbone, states: States, down: Tensor, up: Tensor
    ) -> tuple[TokenLoss, Tensor | None]:
        """Eq. 2 and 8, and the finished positives' shifts if eq. 12 needs them."""
        settings, batch = self.settings, states.batch

        def loss_at(vectors: Tensor) -> TokenLoss:
            shift = Shift(vectors, batch.reply, _LEARNERS[settings.kl_trains])
            return token_loss(backbone, states.tokens, batch.targets, shift)

        if settings.kl_trains == "negative":
            # The worse states are fitted to the data, so the model's own must be better than it.
            return loss_at(down), up if settings.positive_loss else None
        if not settings.positive_loss:
            return token_loss(backbone, states.tokens, batch.targets), None
        tokens, in_full = loss_at(up), settings.second_step == "radius"
        return tokens, restore_meaning(up, tokens.kl, tokens.kl_slope, in_full)

    def _contrasts(
        self,
        states: States,
        context: Tensor,
        reply: Tensor,
        down: Tensor,
        up: Tensor | None,
        peers: Peers,
    ) -> dict[str, Tensor]:
        def shifted(shift: Tensor) -> Tensor:
            return similarity(context, self.project_reply(states.reply + shift), self.temperature)

        others = in_batch_negatives(context, reply, states.batch, peers, self.temperature)
        negatives = torch.cat([others, shifted(down)[:, None]], dim=1)
        losses = {}
        if self.settings.negative_loss:
            losses["negative"] = info_nce(similarity(context, reply, self.temperature), negatives)
        if up is not None:
            losses["positive"] = info_nce(shifted(up), negatives)
        return losses

    def _recalls(self, logits: Tensor, bins: Tensor) -> dict[str, SumAndCount]:
        right = (logits > 0) == bins
        return {
            f"recall/{name}/{side}": ((right[row] & members).sum(), members.sum())
            for row, name in enumerate(self.names)
            for side, members in (("good", bins[row]), ("bad", ~bins[row]))
        }
