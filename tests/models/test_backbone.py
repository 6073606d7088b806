import pytest
import torch
import toy
from torch.testing import assert_close

from wellspoken.generation.kv_cache import PackedCache
from wellspoken.generation.prefill import cache_kind
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.packing import Packing
from wellspoken.models.loading import load_model
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import Example, render

FAMILIES = ["llama", "gpt2", "soft-capped", "scaled", "t5", "blenderbot", "pegasus", "hred"]


def examples_for(family):
    return render(toy.conversations(toy.records(4)), toy.renderer(family), 128).examples


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_of_the_reply_states_give_the_models_own_loss(family):
    model, example = toy.model(family).eval(), examples_for(family)[0]
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.normal_()
    backbone, batch = Backbone(model), collate([example])
    tokens, span = torch.tensor(example.tokens)[None].long(), example.spans[0]

    logits = backbone.logits(backbone(batch).tokens)[: span.end - span.start]

    if model.config.is_encoder_decoder:
        start = torch.tensor([[model.config.decoder_start_token_id]])
        fed = torch.cat([start, tokens[:, span.start : -1]], dim=1)
        expected = model(input_ids=tokens[:, : span.start], decoder_input_ids=fed).logits[0]
    else:
        expected = model(input_ids=tokens).logits[0, span.start - 1 : span.end - 1]
    assert_close(logits, expected, atol=1e-5, rtol=1e-4)
    assert backbone.head_is_linear == (family not in ("soft-capped", "scaled"))


@pytest.mark.parametrize("family", FAMILIES)
def test_padding_changes_no_state(family):
    backbone, examples = Backbone(toy.model(family).eval()), examples_for(family)
    assert len({len(example.tokens) for example in examples}) > 1

    together = backbone(collate(examples))
    apart = [backbone(collate([example])) for example in examples]

    for part in ("tokens", "context", "reply"):
        expected = torch.cat([getattr(states, part) for states in apart])
        assert_close(getattr(together, part), expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("family", ["t5", "pegasus", "hred"])
def test_a_batch_large_enough_to_run_in_groups_keeps_its_order(family):
    backbone = Backbone(toy.model(family).eval())
    examples = render(toy.conversations(toy.records(40)), toy.renderer(family), 128).examples
    passes = []
    backbone.model.register_forward_hook(lambda *_: passes.append(1))

    together = backbone(collate(examples))

    assert len(passes) > 1
    apart = [backbone(collate([example])) for example in examples]
    for part in ("tokens", "context", "reply"):
        expected = torch.cat([getattr(states, part) for states in apart])
        assert_close(getattr(together, part), expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("family", ["llama", "gpt2", "scaled"])
def test_packing_changes_no_state_and_no_gradient(family):
    backbone, batch = Backbone(toy.model(family)), collate(examples_for(family))
    assert backbone.packs

    def states_and_gradients():
        states = backbone(batch)
        loss = states.tokens[:, 0].sum() + states.context[:, 1].sum()
        return states.tokens, torch.autograd.grad(loss, list(backbone.parameters()))

    packed = states_and_gradients()
    backbone.packs = False
    assert_close(packed, states_and_gradients(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_many_replies_to_one_prompt_are_masked_apart_and_give_the_same_gradient(family):
    backbone, prompt = Backbone(toy.model(family)), list(range(10, 70))
    examples = [Example.of(prompt[: 40 + 5 * (n % 4)], [80 + n] * (n + 1)) for n in range(8)]
    batch = collate([*examples, Example.of([5, 6], [7])])
    assert Packing.of(batch.tokens).visible is not None

    def states_and_gradients():
        states = backbone(batch).tokens
        return states, torch.autograd.grad(states[:, 0].sum(), list(backbone.parameters()))

    packed = states_and_gradients()
    backbone.packs = False
    assert_close(packed, states_and_gradients(), atol=1e-3, rtol=1e-3)


def test_packing_drops_padding_and_keeps_each_shared_opening_once():
    tokens = torch.tensor([[7, 8, 2, 8], [7, 8, 1, -1], [7, 8, -1, -1], [3, 8, 1, -1]])
    packing = Packing.of(tokens)
    assert packing.inputs()["input_ids"].tolist() == [[3, 8, 1, 7, 8, 1, 2, 8]]
    assert packing.inputs()["position_ids"].tolist() == [[0, 1, 2, 0, 1, 2, 2, 3]]
    assert packing.place[tokens >= 0].tolist() == [3, 4, 6, 7, 3, 4, 5, 3, 4, 0, 1, 2]
    assert len(packing.paths) == 3


def test_a_model_with_sliding_windows_is_not_packed():
    assert not Backbone(toy.model("soft-capped")).packs


def test_pooling_is_the_mean_before_each_reply_and_the_mean_that_predicts_it():
    example = next(each for each in examples_for("llama") if len(each.spans) == 2)
    states = Backbone(toy.model("llama").eval())(collate([example]))
    for index, span in enumerate(example.spans):
        assert_close(states.context[index], states.sequence[0, : span.start].mean(0))
        assert_close(states.reply[index], states.sequence[0, span.start - 1 : span.end - 1].mean(0))


def test_hred_cannot_see_the_rest_of_the_reply():
    backbone, example = Backbone(toy.model("hred").eval()), examples_for("hred")[0]
    before = backbone(collate([example])).tokens
    example.tokens[-2] = 99
    after = backbone(collate([example])).tokens
    assert_close(before[:-1], after[:-1])
    assert not torch.allclose(before[-1], after[-1])


def test_rounding_in_a_real_16_bit_model_is_not_taken_for_a_wrong_fast_path():
    backbone = Backbone(load_model("HuggingFaceTB/SmolLM2-135M-Instruct", torch.bfloat16))
    assert backbone.packs and cache_kind(backbone.model) is PackedCache
