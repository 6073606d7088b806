"""The paper's method, put together on tiny real models."""

from copy import copy
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
import toy
from torch.nn.functional import cosine_similarity, cross_entropy, kl_div, normalize, pad
from torch.testing import assert_close

from wellspoken.models import likelihood
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import Shift, token_loss
from wellspoken.rendering.batch import NO_TOKEN, collate
from wellspoken.rendering.chat_template import LATEST_FIRST
from wellspoken.rendering.examples import render
from wellspoken.rendering.renderer import Renderer
from wellspoken.research.attribute.indicators import restore_meaning
from wellspoken.research.attribute.objective import KlTrains

# The paper's equations as they are written, before any tuning.
LITERAL = {"indicators_read": "context", "second_step": "polyak", "kl_trains": "positive"}
LITERAL |= {"contrast_weight": 1.0, "negative_radius": 0.05, "positive_radius": 0.05}
ONLY_SPECIFICITY = {"repetitiveness": 0, "relatedness": 0, "informativeness": 0}


def shifts_for(bench, attribute):
    states = bench.backbone(bench.batch)
    context = bench.objective.asked(states)
    choices = torch.eye(4)[attribute].expand(len(context), 4)
    return states, context, *bench.objective.shifts(states, context, choices)


@pytest.mark.parametrize("attribute", range(4))
def test_a_negative_lowers_its_indicator_and_a_positive_raises_it(bench, attribute):
    bench = bench(negative_radius=0.05, positive_radius=0.05)
    states, context, down, up = shifts_for(bench, attribute)
    targets = bench.batch.targets
    first = token_loss(bench.backbone, states.tokens, targets, Shift(up, bench.batch.reply))

    def probability(shift):
        reply = bench.objective.project_reply(states.reply + shift)
        return bench.objective.indicators(context, reply)[attribute].sigmoid()

    assert (probability(down) < probability(0)).all()
    assert (probability(up) > probability(0)).all()
    assert (probability(restore_meaning(up, first.kl, first.kl_slope)) > probability(0)).all()


@pytest.mark.parametrize("family", ["llama", "gpt2", "t5", "hred"])
def test_the_second_stage_lowers_the_kl(bench, family):
    bench = bench(family, positive_radius=0.3)
    states, _, _, up = shifts_for(bench, 0)

    def loss(shift):
        targets = bench.batch.targets
        return token_loss(bench.backbone, states.tokens, targets, Shift(shift, bench.batch.reply))

    first = loss(up)
    second = loss(restore_meaning(up, first.kl, first.kl_slope))
    assert second.kl.sum() < first.kl.sum()


def test_eq_13_equals_the_paper_read_literally(bench):
    """Reply by reply, with a gradient for every position and no use of the identities."""
    radii = {"negative_radius": 0.2, "positive_radius": 0.3}
    bench = bench(**LITERAL | radii, weights=ONLY_SPECIFICITY)
    heads, batch, logits = bench.objective, bench.batch, bench.backbone.logits
    states = bench.backbone(batch)
    contexts, replies = heads.project_context(states.context), heads.project_reply(states.reply)
    expected = 0
    for i, context in enumerate(contexts[:, None]):
        hidden = states.tokens[batch.reply == i]
        log_p = logits(hidden).log_softmax(-1)
        expected -= log_p.gather(1, batch.targets[batch.reply == i][:, None]).sum()

        good = heads.indicators(context, heads.project_reply(hidden.mean(0, True))).sigmoid()[0, 0]
        share = heads.good_share[0]
        expected -= good.log() / 2 / share if batch.bins[i] else (1 - good).log() / 2 / (1 - share)

        step = hidden.norm(dim=1).mean() * normalize(torch.autograd.grad(good, hidden)[0], dim=1)
        negative, first_stage = hidden - 0.2 * step, hidden + 0.3 * step
        kl = kl_div(logits(first_stage).log_softmax(-1), log_p, reduction="sum", log_target=True)
        slope = torch.autograd.grad(kl, first_stage)[0].sum(0)
        positive = first_stage - kl * slope / slope.square().sum()

        def f(vector, context=context):
            return (cosine_similarity(context, vector) / 0.1).exp().sum()

        differs = (batch.conversation != batch.conversation[i]) & (
            batch.wording != batch.wording[i]
        )
        rest = f(replies[differs]) + f(heads.project_reply(negative.mean(0, True)))
        for numerator in (f(replies[i : i + 1]), f(heads.project_reply(positive.mean(0, True)))):
            expected -= (numerator / (numerator + rest)).log()
        expected += kl

    assert bench.outcome().loss.item() == pytest.approx(expected.item(), rel=1e-5)


@pytest.mark.parametrize(
    ("objective", "settings"),
    [
        ("mle", {}),
        ("wellspoken", {}),
        *(("attribute", {"kl_trains": side}) for side in get_args(KlTrains)),
    ],
)
@pytest.mark.parametrize("family", ["llama", "gpt2", "t5", "blenderbot", "pegasus", "hred"])
def test_the_fast_path_gives_the_references_loss_and_gradients(
    bench, monkeypatch, family, objective, settings
):
    bench = bench(family, objective, **settings)
    monkeypatch.setitem(likelihood._LOGITS_PER_CHUNK, "cpu", 4000)
    assert len(likelihood.chunks(bench.batch.targets, 400)) > 2
    loss, fast = bench.gradients()
    bench.backbone.head_is_linear = False
    plain_loss, plain = bench.gradients()
    assert_close(loss, plain_loss, atol=0, rtol=1e-5)
    assert fast.keys() == plain.keys()
    for name, gradient in plain.items():
        assert (fast[name] - gradient).norm() <= 1e-3 * gradient.norm() + 1e-4, name


def test_the_fast_path_in_bfloat16_is_close_to_the_reference(bench):
    bench = bench()
    with torch.autocast("cpu", torch.bfloat16):
        loss, gradients = bench.gradients()
    bench.backbone.head_is_linear = False
    exact_loss, exact = bench.gradients()
    assert loss.item() == pytest.approx(exact_loss.item(), rel=5e-3)
    ours, theirs = (torch.cat([g.flatten() for g in each.values()]) for each in (gradients, exact))
    assert cosine_similarity(ours, theirs, dim=0) > 0.999


@pytest.mark.parametrize("positive_loss", [True, False])
def test_with_our_change_the_data_is_fitted_at_the_negative(bench, positive_loss):
    alone = {"router": False, "contrast_weight": 0, "weights": ONLY_SPECIFICITY}
    bench = bench(kl_trains="negative", positive_loss=positive_loss, **alone)
    states, _, down, _ = shifts_for(bench, 0)
    worse = bench.backbone.logits(states.tokens + down[bench.batch.reply])
    weight = bench.backbone.model.model.norm.weight

    def slope(loss):
        return torch.autograd.grad(loss, weight)[0]

    plain = token_loss(bench.backbone, bench.backbone(bench.batch).tokens, bench.batch.targets)
    of_the_indicators = slope(bench.outcome(step=0).loss) - slope(plain.total)
    expected = slope(cross_entropy(worse, bench.batch.targets, reduction="sum"))
    assert_close(slope(bench.outcome().loss) - of_the_indicators, expected, atol=1e-3, rtol=1e-3)


def test_the_router_gets_a_gradient_from_the_contrasts_alone(bench):
    _, gradients = bench(router_balance=0).gradients()
    assert gradients["heads.router.2.weight"].abs().sum() > 0


def test_the_warm_up_trains_likelihood_and_indicators_only(bench):
    _, gradients = bench().gradients(step=0)
    assert gradients["heads.indicators.first"].abs().sum() > 0
    assert not any("router" in name for name in gradients)


@pytest.mark.parametrize("objective", ["mle", "contrastive", "attribute", "wellspoken"])
@pytest.mark.parametrize("family", ["llama", "t5", "hred"])
def test_padding_changes_nothing(bench, family, objective):
    bench = bench(family, objective)
    plain = bench.gradients()
    bench.batch = replace(bench.batch, tokens=pad(bench.batch.tokens, (0, 9), value=NO_TOKEN))
    assert_close(plain, bench.gradients(), atol=1e-4, rtol=1e-3)


def test_a_batch_of_one_still_learns_from_its_perturbed_negative(bench):
    bench = bench(conversations=1)
    bench.objective.eval()
    contrast, _ = bench.outcome().metrics["negative"]
    contrast.backward()
    assert bench.backbone.model.model.norm.weight.grad.abs().sum() > 0


@pytest.mark.parametrize("family", ["llama", "soft-capped"])
def test_perturbing_leaves_accumulated_gradients_alone(bench, family):
    bench = bench(family, perturbation_steps=3)
    for weight in bench.modules.parameters():
        weight.grad = torch.ones_like(weight)
    bench.outcome()
    assert all((weight.grad == 1).all() for weight in bench.modules.parameters())


@pytest.mark.parametrize(
    ("settings", "absent"),
    [({"negative_loss": False}, "negative"), ({"positive_loss": False}, "positive")],
)
def test_an_ablation_removes_its_terms_and_no_other(bench, settings, absent):
    summed = LITERAL
    full, ablated = bench(**summed), bench(**summed, **settings)
    full, ablated = (each.objective.eval() and each.outcome() for each in (full, ablated))
    removed = full.metrics[absent][0] + (full.metrics["kl"][0] if absent == "positive" else 0)
    assert_close(ablated.loss, full.loss - removed)


def test_without_the_router_attributes_are_drawn_evenly(bench):
    bench = bench(router=False)
    bench.objective.router[2].bias.data[0] = 50
    bench.objective.eval()
    picks = sum(bench.outcome(step).metrics["router/specificity"][0] for step in range(9, 60))
    assert picks / 51 / len(bench.batch.row) == pytest.approx(0.25, abs=0.08)


def test_the_contrast_weight_scales_both_contrasts_and_nothing_else(bench):
    once, thrice = (bench(contrast_weight=weight) for weight in (1, 3))
    once, thrice = (each.objective.eval() and each.outcome() for each in (once, thrice))
    contrasts = once.metrics["negative"][0] + once.metrics["positive"][0]
    assert_close(thrice.loss, once.loss + 2 * contrasts)


@pytest.mark.parametrize("family", ["llama", "t5", "pegasus", "hred"])
@pytest.mark.parametrize("template", [None, LATEST_FIRST])
def test_the_indicators_read_the_last_turn_wherever_the_template_puts_it(family, template):
    tokenizer, backbone = copy(toy.renderer(family).tokenizer), Backbone(toy.model(family))
    tokenizer.chat_template = template or tokenizer.chat_template
    renderer = Renderer(tokenizer, backbone.encoder_decoder)
    chat = toy.messages("cat cat cat", "dog dog dog", "owl owl owl", "honey")
    examples = render(toy.conversations([{"messages": chat}]), renderer, 128, np.ones((2, 1)))
    batch = collate(examples.examples)
    states, where = backbone(batch), (batch.row[1], slice(*batch.last_turn[1]))
    seen = tokenizer.decode(batch.tokens[where])
    assert seen.count("owl") >= 2 and "dog" not in seen and "cat" not in seen
    assert_close(states.last_turn[1], states.sequence[where].mean(0))
