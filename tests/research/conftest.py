import numpy as np
import pytest
import torch
import toy

from wellspoken.models.backbone import Backbone
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import render
from wellspoken.training.objective import Progress, Setup
from wellspoken.training.objectives import settings_of


class Bench:
    """A tiny model, a batch, and an objective past its warm-up."""

    def __init__(self, family="llama", objective="attribute", conversations=5, **settings):
        chosen = settings_of(objective)(**settings)
        bins = (
            np.random.default_rng(0).random(
                (99, len(chosen.binned_attributes()) if objective == "attribute" else 0)
            )
            > 0.5
        )
        self.renderer = toy.renderer(family)
        chats = toy.conversations(toy.records(conversations))
        self.examples = render(chats, self.renderer, 128, bins).examples
        self.batch, self.backbone = collate(self.examples), Backbone(toy.model(family))
        setup = Setup(self.backbone, self.renderer, self.examples)
        self.objective = chosen.stages()[-1].build(setup)
        self.modules = torch.nn.ModuleDict({"backbone": self.backbone, "heads": self.objective})

    def outcome(self, step=9):
        return self.objective(self.backbone, self.batch, Progress(step, 10))

    def gradients(self, step=9):
        self.modules.zero_grad()
        loss = self.outcome(step).loss
        loss.backward()
        named = self.modules.named_parameters()
        return loss.detach(), {name: w.grad for name, w in named if w.grad is not None}


@pytest.fixture
def bench():
    return Bench
