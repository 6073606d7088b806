import pytest
import torch
import toy
from torch.testing import assert_close

from wellspoken.models.backbone import Backbone
from wellspoken.models.batch import collate
from wellspoken.models.examples import render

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
    few = torch.tensor([[3, 7]]).expand(len(batch.targets), 2)
    states = backbone(batch).tokens
    assert_close(backbone.logits_of(states, few), backbone.logits(states)[:, [3, 7]])


@pytest.mark.parametrize("family", FAMILIES)
def test_padding_changes_no_state(family):
    backbone, examples = Backbone(toy.model(family).eval()), examples_for(family)
    assert len({len(example.tokens) for example in examples}) > 1

    together = backbone(collate(examples))
    apart = [backbone(collate([example])) for example in examples]

    for part in ("tokens", "context", "reply"):
        expected = torch.cat([getattr(states, part) for states in apart])
        assert_close(getattr(together, part), expected, atol=1e-5, rtol=1e-4)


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
