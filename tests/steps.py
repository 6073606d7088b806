"""A step of an objective on a tiny model, ready to be taken on any device."""

import numpy as np
import toy

from wellspoken.data.preferences import read_preferences
from wellspoken.models.backbone import Backbone
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import render
from wellspoken.training.objective import Progress, Setup, Split
from wellspoken.training.objectives import OBJECTIVES

WITHOUT_WAITS = ["mle", "ranked", "attribute", "wellspoken"]


def last_stages_step(objective, device):
    settings, renderer = OBJECTIVES[objective](), toy.renderer()
    bins = np.random.default_rng(0).random((99, len(settings.binned_attributes()))) > 0.5
    chats = toy.conversations(toy.records(4))
    examples = render(chats, renderer, 128, bins).examples
    question, answer = toy.exchange("cat")
    record = {"prompt": toy.messages(question), "chosen": answer, "rejected": toy.DULL}
    pairs = [each._replace(draft="the cat cat") for each in read_preferences([record])]
    stage, backbone = settings.stages()[-1], Backbone(toy.model("llama"), fused=True)
    batch = collate(stage.examples(Split(chats, examples, renderer, 128, True, pairs, True), 0))
    loss = stage.build(Setup(backbone, renderer, examples)).to(device)
    backbone.to(device)

    def step():
        loss(backbone, batch.to(device), Progress(9, 10)).loss.backward()
        return [weight.grad for weight in backbone.parameters()]

    return step
