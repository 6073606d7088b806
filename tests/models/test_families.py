"""Each family trains on the right tokens, computes as `transformers` does, and exports whole."""

import json
from datetime import datetime

import families
import pytest
import torch
import toy
from families import FAMILIES
from peft import PeftModel
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoTokenizer

from wellspoken.generation.engine import Sampler
from wellspoken.generation.kv_cache import NoCache
from wellspoken.generation.options import Decoding
from wellspoken.generation.prefill import cache_kind
from wellspoken.models.backbone import Backbone
from wellspoken.models.kernels.cross_entropy import token_loss
from wellspoken.models.loading import load_model
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import Example, render
from wellspoken.rendering.renderer import Renderer

CHAT = toy.messages("how is the dog", "barks", "and the cat", "purrs")
# With these lengths, Phi's replies stay under its switch, cross it, and start past it.
PROMPTS = [[7, 8, 9], [7, 8, *range(20, 27)], list(range(30, 50)), list(range(60, 90))]


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def source(family, tmp_path_factory):
    return families.save(family, tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def renderer(family):
    return Renderer(families.tokenizer(FAMILIES[family].template), False, datetime.now())


def test_the_target_is_what_follows_the_serving_prompt(family, renderer):
    *_, example = render(toy.conversations([{"messages": CHAT}]), renderer, 1024).examples
    tokens, start = example.tokens.tolist(), example.spans[-1].start
    served = renderer.tokenizer.apply_chat_template(CHAT[:-1], add_generation_prompt=True)

    assert tokens[:start] == served["input_ids"]
    assert renderer.tokenizer.decode(tokens[start:]) == FAMILIES[family].target
    assert renderer.text_of(tokens[start:]) == "purrs"


def test_the_loss_and_its_gradient_are_the_stock_ones(family, source):
    stock, backbone = families.model(family), Backbone(load_model(source))
    examples = [Example.of(prompt, [5, 6, 7]) for prompt in PROMPTS[:3]]
    batch = collate(examples)

    loss = token_loss(backbone, backbone(batch).tokens, batch.targets).total
    loss.backward()

    expected = 0
    for example in examples:
        tokens = torch.tensor(example.tokens[None]).long()
        labels = tokens.masked_fill(torch.arange(tokens.shape[1]) < example.spans[0].start, -100)
        expected += 3 * stock(input_ids=tokens, labels=labels).loss
    expected.backward()
    assert_close(loss, expected, atol=1e-3, rtol=1e-5)
    gradients = (each.get_input_embeddings().weight.grad for each in (backbone.model, stock))
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_a_batch_of_greedy_replies_is_the_stock_ones(family, source, renderer):
    stock, model = families.model(family), Backbone(load_model(source)).model
    sampler = Sampler(model, renderer)

    together = sampler.sample(PROMPTS, Decoding(max_new_tokens=8))

    assert cache_kind(model) is not NoCache
    for prompt, reply in zip(PROMPTS, together, strict=True):
        tokens = torch.tensor([prompt])
        alone = stock.generate(
            input_ids=tokens,
            attention_mask=torch.ones_like(tokens),
            max_new_tokens=8,
            eos_token_id=sampler.stop_tokens,
            use_cache=False,
        )
        assert reply == alone[0, len(prompt) :].tolist()


def test_lora_exports_the_model_as_it_came_and_an_adapter_that_equals_it(
    family, source, toy_files, tmp_path
):
    options = {"objective": "mle", "lora": True, "max_steps": 2, "learning_rate": 0.01}
    run = toy_files.train(
        tmp_path, source, toy.records(3), sample_tokens=1, batch_size=1, **options
    )

    files = (source / "config.json", run / "model/config.json")
    assert json.loads(files[0].read_text()) == json.loads(files[1].read_text())
    weights = [load_file(folder / "model.safetensors") for folder in (source, run / "model")]
    assert weights[0].keys() == weights[1].keys()
    assert AutoTokenizer.from_pretrained(run / "adapter").chat_template

    opened, tokens = families.auto_class(family).from_pretrained, torch.tensor(PROMPTS[1:2])
    adapted = PeftModel.from_pretrained(opened(source), run / "adapter")
    base, merged, apart = (
        each(input_ids=tokens).logits for each in (opened(source), opened(run / "model"), adapted)
    )
    assert_close(merged, apart, atol=1e-3, rtol=1e-3)
    assert not torch.allclose(merged, base, atol=1e-2)
