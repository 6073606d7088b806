"""A step of an objective on a tiny model, ready to be taken on any device."""

from functools import partial

import numpy as np
import toy

from wellspoken.data.preferences import read_preferences
from wellspoken.models.backbone import Backbone
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import render
from wellspoken.training.default.guide import GuidedDpo, GuideSettings, guided_examples
from wellspoken.training.objective import Progress, Setup, Split, Stage
from wellspoken.training.objectives import settings_of

WITHOUT_WAITS = ["mle", "ranked", "attribute", "wellspoken"]


def last_stages_step(objective, device):
    renderer, chats = toy.renderer(), toy.conversations(toy.records(4))
    bins = np.random.default_rng(0).random((99, 4)) > 0.5
    examples = render(chats, renderer, 128, bins).examples
    question, answer = toy.exchange("cat")
    record = {"prompt": toy.messages(question), "chosen": answer, "rejected": toy.DULL}
    pairs = [each._replace(draft="the cat cat") for each in read_preferences([record])]
    guided = partial(GuidedDpo, beta=0.1, nll_weight=0.01, guide=GuideSettings())
    default = Stage("round", guided, make_examples=partial(guided_examples, pairs))
    stage = (settings_of(objective)().stages() or [default])[-1]
    backbone = Backbone(toy.model("llama"), fused=True)
    batch = collate(stage.examples(Split(chats, examples, renderer, 128, True, True), 0))
    loss = stage.build(Setup(backbone, renderer, examples)).to(device)
    backbone.to(device)

    def step():
        loss(backbone, batch.to(device), Progress(9, 10)).loss.backward()
        return [weight.grad for weight in backbone.parameters()]

    return step
