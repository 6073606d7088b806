"""Each link of the paper's method, tested alone on a model that likelihood has trained.

    python benchmarks/quality/mechanism.py DATA_FOLDER RUN > benchmarks/results/mechanism.jsonl

RUN is the Transformer that search.py starts from. Its weights never change here: only
the method's heads learn. Every figure is on validation data.
"""

import json
import sys
from copy import deepcopy
from itertools import product
from pathlib import Path

import numpy as np
import torch
from plans import UNTUNED
from systems import Place

from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.cli.process import tune_for_models
from wellspoken.data import pairs_of
from wellspoken.metrics.attributes.bins import Scorers
from wellspoken.metrics.diversity import Distinct
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.models.loading import load_model, load_tokenizer, position_limit
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import Example
from wellspoken.rendering.renderer import Renderer
from wellspoken.research.attribute.contrastive import Peers, in_batch_negatives, similarity
from wellspoken.research.attribute.objective import Attribute, AttributeSettings
from wellspoken.text.words import words
from wellspoken.training.learner import HEAD_LEARNING_RATE
from wellspoken.training.objective import Progress, Setup
from wellspoken.training.preparation import prepare

DIALOGUES, VALIDATION_DIALOGUES, BATCH = 2000, 200, 32
DECODED, GRADIENT_BATCHES = 512, 8
RADII = [0.05, 0.2, 0.5, 1.0]
WARMING_UP, WARM = Progress(0, 1), Progress(1, 1)


class Remembering:
    """The frozen backbone, which reads each batch once."""

    def __init__(self, backbone):
        self.backbone, self.read = backbone, {}

    def __getattr__(self, name):
        return getattr(self.backbone, name)

    @torch.no_grad()
    def __call__(self, batch):
        if id(batch) not in self.read:
            self.read[id(batch)] = self.backbone(batch)
        return self.read[id(batch)]


class Bench:
    def __init__(self, place, run):
        self.backbone = Backbone(load_model(run / "model")).eval().requires_grad_(False)
        self.frozen = Remembering(self.backbone)
        self.renderer = Renderer(load_tokenizer(run / "model"), encoder_decoder=True)
        self.longest = position_limit(self.backbone.model.config)
        train = place.training("dailydialog", DIALOGUES)
        valid = place.conversations("dailydialog", "validation")[:VALIDATION_DIALOGUES]
        how = self.renderer, AttributeSettings(), self.longest, DEFAULT_VECTORS
        data = prepare(train, valid, *how)
        self.setup = Setup(self.backbone, self.renderer, data.train.examples)
        self.train, self.valid = shuffled(data.train.examples), shuffled(data.valid.examples)
        self.mismatched = shuffled(with_wrong_replies(data.valid.examples))
        self.scorers, self.pairs = Scorers.fit(train), pairs_of(valid)

    def heads(self, **settings):
        """Untuned, so that every term of eq. 13 is in the loss with a weight of 1."""
        torch.manual_seed(0)
        return Attribute(AttributeSettings(**UNTUNED | settings), self.setup)

    def teach(self, heads, progress):
        """One pass over the training sample."""
        optimiser = torch.optim.Adam(heads.train().parameters(), HEAD_LEARNING_RATE)
        for step, batch in enumerate(self.train):
            at = Progress(progress.step * (step + 1), 1)  # The router's noise follows the step.
            heads(self.frozen, batch, at).loss.backward()
            optimiser.step()
            optimiser.zero_grad()
        return heads.eval()


def shuffled(examples):
    order = np.random.default_rng(0).permutation(len(examples))
    rows = order[: len(order) // BATCH * BATCH].reshape(-1, BATCH)
    return [collate([examples[index] for index in row]) for row in rows]


def with_wrong_replies(examples):
    """Each context, followed by the reply to another."""
    others = [examples[index] for index in np.random.default_rng(1).permutation(len(examples))]
    return [
        Example.of(own.tokens[: own.spans[0].start], other.tokens[span.start :], like=span)
        for own, other in zip(examples, others, strict=True)
        for span in other.spans
    ]


def with_radius(heads, radius):
    radii = {"negative_radius": radius, "positive_radius": radius}
    heads.settings = heads.settings.model_copy(update=radii)
    return heads


@torch.no_grad()
def indicators(bench, heads):
    """Link 1: do the indicators know their attributes?"""
    metrics = [heads(bench.frozen, batch, WARMING_UP).metrics for batch in bench.valid]
    totals = {name: np.sum([each[name] for each in metrics], axis=0) for name in metrics[0]}
    return heads.summarise({name: float(total / count) for name, (total, count) in totals.items()})


@torch.no_grad()
def decoded(bench, heads, attribute, side):
    """Link 2: greedy replies from states that are shifted as the person's reply's would be."""
    exchanges, model = [], bench.backbone.model
    for batch in bench.valid[: DECODED // BATCH]:
        states = bench.frozen(batch)
        choices = torch.eye(len(heads.names))[attribute].expand(BATCH, -1)
        down, up = heads.shifts(states, heads.asked(states), choices)
        shift = {"negative": down, "none": 0 * up, "positive": up}[side][:, None]
        source = batch.tokens[:, : int(batch.start.max())]
        mask = torch.arange(source.shape[1]) < batch.start[:, None]
        head = model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, given, shift=shift: given[0] + shift):
            written = model.generate(source * mask, attention_mask=mask.long())
        exchanges += [
            bench.pairs[pair].exchange._replace(reply=bench.renderer.text_of(tokens))
            for pair, tokens in zip(batch.pair, written.tolist(), strict=True)
        ]
    texts = [each.reply for each in exchanges]
    scores = dict(zip(bench.scorers.names, bench.scorers.score(exchanges).mean(0), strict=True))
    length = np.mean([len(words(text)) for text in texts])
    variety = Distinct(texts, 2).counts_over(np.arange(len(texts))).score
    return scores | {"dist_2": variety, "length": length}


def contrasts(bench, heads):
    """Link 3: how often does the true reply already beat its rivals? And a wrong reply?"""
    wrong = _wins(bench, heads, bench.mismatched)["beats_the_batch"]
    return _wins(bench, heads, bench.valid) | {"wrong_reply_beats_the_batch": wrong}


@torch.no_grad()
def _wins(bench, heads, batches):
    wins, temperature = [], heads.settings.temperature
    for step, batch in enumerate(batches):
        states = bench.frozen(batch)
        context, reply = heads.project_context(states.context), heads.project_reply(states.reply)
        choices = torch.eye(len(heads.names))[step % len(heads.names)].expand(BATCH, -1)
        down, _ = heads.shifts(states, heads.asked(states), choices)
        true = similarity(context, reply, temperature)
        perturbed = similarity(context, heads.project_reply(states.reply + down), temperature)
        others = in_batch_negatives(context, reply, batch, Peers(reply, False), temperature)
        share = (true - perturbed).sigmoid()
        wins.append(torch.stack([true > others.amax(1), true > perturbed, share], dim=1))
    names = "beats_the_batch", "beats_its_negative", "probability_against_its_negative"
    return dict(zip(names, torch.cat(wins).mean(0).tolist(), strict=True))


def gradients(bench, heads):
    """Link 4: each term's gradient for the model's weights, as a share of likelihood's."""
    backbone = bench.backbone.requires_grad_(True)
    weights = [w for name, w in backbone.named_parameters() if "positions" not in name]

    def slope(loss):
        parts = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    found = []
    for batch in bench.valid[:GRADIENT_BATCHES]:
        likelihood = slope(token_loss(backbone, backbone(batch).tokens, batch.targets).total)
        outcome = heads(backbone, batch, WARM)
        terms = {name: slope(outcome.metrics[name][0]) for name in ("negative", "positive")}
        terms["indicators"] = slope(heads(backbone, batch, WARMING_UP).loss) - likelihood
        terms["kl"] = slope(outcome.loss) - likelihood - sum(terms.values())
        found.append([float(each.norm() / likelihood.norm()) for each in terms.values()])
    backbone.requires_grad_(False)
    return dict(zip(terms, np.mean(found, axis=0).tolist(), strict=True))


def main(data, run):
    def report(link, figures, **where):
        print(json.dumps({"link": link} | where | figures), flush=True)

    tune_for_models()
    bench = Bench(Place(data, run.parent), run)
    for read in ("context", "last_turn"):
        heads = bench.teach(bench.heads(indicators_read=read), WARMING_UP)
        report("indicators", indicators(bench, heads), indicators_read=read)
    report("decoding", decoded(bench, heads, 0, "none"), side="none")
    for attribute, radius, side in product(range(4), RADII, ("positive", "negative")):
        figures = decoded(bench, with_radius(heads, radius), attribute, side)
        report("decoding", figures, attribute=heads.names[attribute], radius=radius, side=side)
    for radius in RADII:
        where = {"radius": radius, "when": "first step"}
        report("contrasts", contrasts(bench, with_radius(heads, radius)), **where)
        report("gradients", gradients(bench, heads), **where)
        learnt = bench.teach(deepcopy(heads), WARM)
        where["when"] = "after a pass"
        report("contrasts", contrasts(bench, learnt), **where)
        report("gradients", gradients(bench, learnt), **where)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
