"""Each formula against a value worked out on paper."""

from math import e, exp, log, sqrt
from types import SimpleNamespace

import pytest
import torch
import toy
from pytest import approx
from torch import tensor

from wellspoken.models import likelihood
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import Shift, plain_token_loss, token_loss
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import Example, render
from wellspoken.research.attribute.contrastive import (
    Peers,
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
    perturbations,
    restore_meaning,
)
from wellspoken.research.baselines.unlikelihood import in_repeated_ngram, overuse, unlikelihood


@pytest.fixture
def two_words():
    """A backbone whose logits are the first two coordinates of a state."""
    model = toy.model("llama", vocabulary_size=2)
    model.lm_head.weight.data = torch.eye(2, 64)
    return Backbone(model)


def state(*coordinates):
    return torch.nn.functional.pad(tensor([coordinates]), (0, 64 - len(coordinates)))


@pytest.mark.parametrize("loss_of", [token_loss, plain_token_loss])
def test_eq_2_and_8(two_words, loss_of):
    # p = (3/4, 1/4); shifted, q = (1/2, 1/2).
    states = state(log(3), 0.0).requires_grad_()
    shift = Shift(state(0.0, log(3)), tensor([0]))

    loss = loss_of(two_words, states, tensor([1]), shift)
    loss.total.backward()

    kl = 0.75 * log(0.75 / 0.5) + 0.25 * log(0.25 / 0.5)
    assert loss.cross_entropy.item() == approx(log(4))
    assert loss.kl.item() == approx(kl, abs=1e-6)
    assert loss.total.item() == approx(log(4) + kl)
    assert loss.kl_slope[0, :2].tolist() == approx([-0.25, 0.25])  # q - p
    assert states.grad[0, :2].tolist() == approx([0.5, -0.5])  # q - y


@pytest.mark.parametrize("loss_of", [token_loss, plain_token_loss])
@pytest.mark.parametrize(
    ("learner", "added", "slope"),
    [("unshifted", 0.5 * log(0.5 / 0.75) + 0.5 * log(0.5 / 0.25), 1), ("neither", 0, 0.75)],
)
def test_the_kl_may_train_the_other_side_or_none(two_words, loss_of, learner, added, slope):
    # As above. The slope is (p - y) + (p - q), or p - y.
    states = state(log(3), 0.0).requires_grad_()
    loss = loss_of(two_words, states, tensor([1]), Shift(state(0.0, log(3)), tensor([0]), learner))
    loss.total.backward()
    assert loss.total.item() == approx(log(4) + added)
    assert loss.kl_slope[0, :2].tolist() == approx([-0.25, 0.25])
    assert states.grad[0, :2].tolist() == approx([slope, -slope])


@pytest.mark.parametrize("loss_of", [token_loss, plain_token_loss])
def test_cross_entropy_with_a_margin(two_words, loss_of):
    def margins(rows):
        return torch.nn.functional.pad(tensor([[log(2)]]), (0, two_words.vocabulary_size - 1))

    loss = loss_of(two_words, state(log(3), 0.0), tensor([1]), margins=margins)
    assert loss.total.item() == approx(log(3 * 2 + 1))


def test_eq_3():
    indicators = Indicators(1, hidden=1)
    context, reply = torch.zeros(1, 256), torch.zeros(1, 256)
    context[0, 0], reply[0, 0] = 0.5, -1.0
    indicators.first.data.zero_()[0, [0, 256, 512], 0] = tensor([2.0, 3.0, -6.0])
    indicators.second.data.fill_(2.0)
    indicators.second_bias.data.fill_(-1.0)
    # The hidden unit gets 1 - 3 + 3 = 1, and GELU(1) is 0.841345.
    assert indicators(context, reply).item() == approx(2 * 0.841345 - 1, abs=1e-5)


def test_eq_4_gives_both_bins_the_same_weight():
    logits, bins = tensor([[log(3), 0.0]]), tensor([[True, False]])
    loss = indicator_loss(logits, bins, good_share=tensor([0.8]))
    assert loss.item() == approx(-0.625 * log(0.75) - 2.5 * log(0.5))


def linear_indicator(replies):
    return replies @ tensor([3.0, 4.0])


def test_eq_5_to_7_step_along_the_unit_gradient():
    down, up = perturbations(linear_indicator, torch.ones(1, 1, 2), tensor(2.0), tensor(0.5))
    assert down.flatten().tolist() == approx([-1.2, -1.6])
    assert up.flatten().tolist() == approx([0.3, 0.4])


def test_further_steps_end_when_the_indicator_flips():
    # The logit starts at 7 and each step moves it by 5.
    down, up = perturbations(linear_indicator, torch.ones(1, 1, 2), tensor(1.0), tensor(1.0), 5)
    assert down.norm().item() == approx(2)
    assert up.norm().item() == approx(1)


def test_the_second_stage_takes_polyaks_step_or_one_as_long_as_the_first():
    given = tensor([[3.0, 4.0]]), tensor([2.0]), tensor([[4.0, 0.0]])
    assert restore_meaning(*given).tolist() == [[2.5, 4.0]]
    assert restore_meaning(*given, in_full=True).tolist() == [[-2.0, 4.0]]


def test_eq_9_to_12():
    contexts, replies = tensor([[1.0, 0.0], [0.0, 2.0]]), tensor([[3.0, 0.0], [1.0, 1.0]])
    batch = SimpleNamespace(conversation=tensor([0, 1]), wording=tensor([0, 1]))
    others = in_batch_negatives(contexts, replies, batch, Peers(replies, False), 0.5)
    true = similarity(contexts, replies, 0.5)
    negative = similarity(contexts, tensor([[-1.0, 0.0], [1.0, 0.0]]), 0.5)
    positive = similarity(contexts, tensor([[3.0, 4.0], [0.0, 1.0]]), 0.5)
    with_negative = torch.cat([others, negative[:, None]], dim=1)
    diagonal = exp(sqrt(2))  # A cosine of 1 / sqrt(2), over 0.5.

    naive = -log(e**2 / (e**2 + diagonal)) - log(diagonal / (diagonal + 1))
    eq_11 = -log(e**2 / (e**2 + diagonal + e**-2)) - log(diagonal / (diagonal + 1 + 1))
    eq_12 = -log(e**1.2 / (e**1.2 + diagonal + e**-2)) - log(e**2 / (e**2 + 1 + 1))
    assert info_nce(true, others).item() == approx(naive)
    assert info_nce(true, with_negative).item() == approx(eq_11)
    assert info_nce(positive, with_negative).item() == approx(eq_12)


def test_the_same_reply_or_conversation_is_no_negative():
    chats = [
        toy.messages("cat", "Thank you.", "dog", "barks"),
        toy.messages("owl", "thank you!"),
        toy.messages("bee", "honey"),
    ]
    conversations = toy.conversations([{"messages": chat} for chat in chats])
    batch = collate(render(conversations, toy.renderer(), 128).examples)
    vectors = torch.randn(4, 8)

    scores = in_batch_negatives(vectors, vectors, batch, Peers(vectors, False), 0.1)

    assert scores.isfinite().int().tolist() == [
        [0, 0, 0, 1],
        [0, 0, 1, 1],
        [0, 1, 0, 1],
        [1, 1, 1, 0],
    ]


def test_the_router_is_one_hot_with_the_softmaxs_gradient():
    logits = tensor([[0.0, 0.0]], requires_grad=True)
    choice = choose(logits, tensor([[log(3), 0.0]]))
    choice[0, 0].backward()
    assert choice.tolist() == [[1.0, 0.0]]
    assert logits.grad[0].tolist() == approx([3 / 16, -3 / 16])


def test_gumbel_choices_follow_the_routers_probabilities():
    choices = choose(tensor([0.2, 0.8]).log(), gumbel_noise(20_000, 2, seed=0))
    assert choices.mean(0).tolist() == approx([0.2, 0.8], abs=0.01)


def test_imbalance():
    assert imbalance(torch.full((2, 2), 0.5), torch.eye(2)).item() == 0
    assert imbalance(tensor([[0.9, 0.1]]), tensor([[1.0, 0.0]])).item() == approx(0.8)


def test_unlikelihood():
    loss = unlikelihood(tensor([0.5, 0.9, 0.2]).log(), tensor([1.0, 2.0, 0.0]))
    assert loss.item() == approx(-log(0.5) - 2 * log(0.1))
    weights = overuse(tensor([0.5, 0.1, 0.0]), tensor([0.25, 0.2, 0.1]))
    assert weights.tolist() == approx([0.5 * log(2), 0, 0])


def test_unlikelihood_marks_whole_repeated_and_copied_ngrams():
    batch = collate([Example.of([1, 2, 3], [9, 2, 3, 7, 8, 7, 8]), Example.of([5, 6, 5], [6, 4])])
    assert in_repeated_ngram(batch, 2).int().tolist() == [0, 1, 1, 0, 0, 1, 1, 0, 0]


@pytest.mark.parametrize("family", ["soft-capped", "scaled"])
def test_logits_that_are_capped_or_scaled_are_held_a_chunk_at_a_time(family, monkeypatch):
    monkeypatch.setitem(likelihood._LOGITS_PER_CHUNK, "cpu", 4 * 400)
    backbone, targets = Backbone(toy.model(family)), torch.arange(20)
    states, vectors = (torch.randn(rows, 64, requires_grad=True) for rows in (20, 2))
    inputs, margin = (states, vectors, backbone.linear_head()[0]), torch.randn(20, 400)

    def run(loss_of):
        kept = {}

        def keep(each):
            is_logits = each.shape[-1:] == (400,) and len(each) != 64
            kept[each.data_ptr()] = each.numel() if is_logits else 0
            return each

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda each: each):
            loss = loss_of(
                backbone, states, targets, Shift(vectors, targets // 10), margin.__getitem__
            )
        return loss[:4], torch.autograd.grad(loss.total, inputs), sum(kept.values())

    (*chunked, few), (*whole, many) = run(token_loss), run(plain_token_loss)
    torch.testing.assert_close(chunked, whole, atol=1e-4, rtol=1e-4)
    assert few <= many / 5
