"""Our own recipe: train by likelihood, then teach the model its own steered choices.

Steering at reply time makes replies better but needs a second forward pass and our code. Here a
frozen copy is steered once, on the training replies, and the weights learn the result.
"""

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import Batch
from wellspoken.models.templates import CONTROLS
from wellspoken.objectives.base import Objective, Outcome, Progress, Settings, Setup, Stage, Weights
from wellspoken.objectives.likelihood import Targets, chunks, token_loss
from wellspoken.objectives.mle import Mle
from wellspoken.objectives.steering import CANDIDATES, Choice, Steering, Vocabulary

_REPLIES_TO_LEARN_CONTROLS = 10_000
_LONGEST_HISTORY = 512


class WellspokenSettings(Settings):
    strength: NonNegativeFloat = 1.0
    weights: Weights = Weights()
    controls: bool | None = None  # By default, where the data is large enough to teach them.
    likelihood_share: float = Field(2 / 3, ge=0, lt=1)

    guidance: NonNegativeFloat = 1.0
    rarity: NonNegativeFloat = 0.5
    repeat: NonNegativeFloat = 8.0
    reach: NonNegativeFloat = 1.5
    pair_echo: NonNegativeFloat = 0.0
    topic: NonNegativeFloat = 0.0
    stop: float = 1.0
    plausibility: float = Field(0.1, gt=0, le=1)
    temperature: PositiveFloat = 1.0
    rate: PositiveFloat = 1.0

    def stages(self) -> list[Stage]:
        share = self.likelihood_share if self.strength else 1.0
        likelihood = Stage("likelihood", lambda _: Mle(), share, context_dropout=0.1)
        steering = Stage("steering", lambda setup: Distillation(self, setup), 1 - share, self.rate)
        return [stage for stage in (likelihood, steering) if stage.share]

    def taught_controls(self, replies: int) -> list[str]:
        wanted = replies >= _REPLIES_TO_LEARN_CONTROLS if self.controls is None else self.controls
        return list(CONTROLS) if wanted else []


class Distillation(Objective):
    selects_by = "kl"

    def __init__(self, settings: WellspokenSettings, setup: Setup) -> None:
        super().__init__()
        self.settings = settings
        self.teacher = Teacher(settings, setup)

    def forward(self, backbone: Backbone, batch: Batch, progress: Progress) -> Outcome:
        targets = self.teacher.targets(batch)
        loss = token_loss(backbone, backbone(batch).tokens, targets).total
        kl = loss + torch.xlogy(targets.mass, targets.mass).sum()
        return Outcome(kl, {"kl": (kl, len(batch.targets))})


class Teacher:
    """The steered model. Not a module, so that it is neither saved, sharded nor synchronised."""

    def __init__(self, settings: WellspokenSettings, setup: Setup) -> None:
        self.settings = settings
        self.backbone = setup.backbone.frozen_copy()
        self.bare_prompt = setup.renderer.bare_prompt
        self.vocabulary = Vocabulary.of(setup)

    @torch.no_grad()
    def targets(self, batch: Batch) -> Targets:
        if self.backbone.device != batch.tokens.device:
            self.backbone.to(batch.tokens.device)
        self.vocabulary = self.vocabulary.to(batch.tokens.device)
        informed, bare = self.backbone(batch).tokens, self._bare_states(batch)
        history = batch.history(min(batch.tokens.shape[1], _LONGEST_HISTORY))
        said, levels = batch.said, batch.controls[batch.reply]
        parts = [
            self._steer(informed[rows], bare[rows], history[rows], said[rows], levels[rows])
            for rows in chunks(informed, self.backbone.vocabulary_size)
        ]
        return Targets(*map(torch.cat, zip(*parts, strict=True)))

    def _bare_states(self, batch: Batch) -> Tensor:
        """Each reply read without its context, short and long ones apart to spare padding."""
        bare = batch.after(self.bare_prompt)
        states = torch.empty(len(batch.targets), self.backbone.width, device=batch.tokens.device)
        is_long = bare.length > (bare.length.max() * bare.length.median()).sqrt()
        for chosen in (is_long, ~is_long):
            if chosen.any():
                states[chosen[bare.reply]] = self.backbone(bare.only(chosen)).tokens.float()
        return states

    def _steer(
        self, informed: Tensor, bare: Tensor, history: Tensor, said: Tensor, levels: Tensor
    ) -> Targets:
        settings, weights = self.settings, self.settings.weights
        specificity, relatedness = levels[:, :, None].unbind(1)
        strength = settings.strength
        guidance = strength * settings.guidance * weights.relatedness * (1 + relatedness)
        rarity = strength * settings.rarity * weights.specificity + 0.5 * specificity * (
            1 + guidance
        )
        repetition = strength * weights.repetitiveness
        steering = Steering(
            guidance=guidance,
            rarity=rarity,
            repeat=repetition * settings.repeat,
            reach=repetition * settings.reach,
            pair_echo=repetition * settings.pair_echo,
            topic=strength * weights.relatedness * settings.topic,
            stop=strength * weights.informativeness * settings.stop,
            plausibility=settings.plausibility,
        )
        logits, tokens = self.backbone.logits(informed).topk(CANDIDATES)
        bare_logits = self.backbone.logits_of(bare, tokens)
        choice = Choice(tokens, logits.float(), bare_logits, history, said)
        scores = steering.scores(choice, self.vocabulary)
        return Targets(tokens, (scores / settings.temperature).softmax(-1))
