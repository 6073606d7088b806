"""The caches that rows can join, and replying with 8-bit weights."""

import random

import pytest
import torch
import toy
from transformers import AutoConfig, AutoModelForCausalLM

from wellspoken import Decoding, InputError, load
from wellspoken.data import Message, Prompt
from wellspoken.generation import int8, prefix_cache
from wellspoken.generation.engine import Sampler
from wellspoken.generation.int8 import Int8Cache, is_int8, try_int8
from wellspoken.generation.kv_cache import NoCache
from wellspoken.generation.prefill import prefill
from wellspoken.generation.prefix_cache import PrefixCache
from wellspoken.models.kernels.attention import try_packing
from wellspoken.models.kernels.probing import gap

pytestmark = pytest.mark.usefixtures("without_gradients")


@pytest.fixture
def without_gradients():
    with torch.no_grad():
        yield


def model_of(family="llama", **options):
    """With weights so large, that a token's position and its context matter."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 96, "intermediate_size": 80, "num_hidden_layers": 2, "head_dim": 16}
    sizes |= {"num_attention_heads": 6, "num_key_value_heads": 2, "max_position_embeddings": 256}
    sizes["vocab_size"] = len(toy.tokenizer())
    config = AutoConfig.for_model(family, **sizes, initializer_range=0.1, **options)
    model = AutoModelForCausalLM.from_config(config).eval()
    for weight in model.parameters():
        if weight.dim() == 1:
            weight.add_(torch.randn_like(weight), alpha=0.2)
    return model


@pytest.mark.parametrize(("prepare", "tolerance"), [(try_packing, 1e-4), (try_int8, 0.05)])
def test_rows_that_come_and_go_have_the_logits_that_they_have_alone(
    monkeypatch, prepare, tolerance
):
    for module in (prefix_cache, int8):
        monkeypatch.setattr(module, "_TOKENS_A_PASS", 5)
    monkeypatch.setattr(int8, "_SPARE_TOKENS", 1)
    model, draw, reused = model_of(), random.Random(0), 0
    prefix_cache._of_models[model] = earlier = PrefixCache(40)
    prepare(model)
    cache = prefill(model, rows := [[3]], reusing=True)
    for _ in range(25):
        new = [draw.choices([3, 4], k=draw.randint(1, 12)) for _ in range(draw.randint(1, 3))]
        cache.join(new)
        rows, reused = rows + new, reused + sum(cache.reused)
        assert max(map(gap, cache.logits, NoCache(model, rows).logits)) < tolerance
        kept = sorted(draw.sample(range(len(rows)), min(len(rows), draw.randint(1, 3))))
        rows = [[*rows[row], 7 + row] for row in kept]
        cache.advance(torch.tensor(kept), 7 + torch.tensor(kept))
        assert sum(map(len, earlier._prompts)) <= 40
    assert reused > 50


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("qwen2", {}),
        ("qwen3", {}),
        ("mistral", {"sliding_window": None}),
        ("llama", {"rope_parameters": {"rope_type": "yarn", "factor": 4.0, "rope_theta": 1e4}}),
    ],
)
def test_8_bits_give_nearly_the_models_own_likelihoods(family, options):
    model, prompt, reply = model_of(family, **options), list(range(5, 45)), [9, 8, 7, 6]
    own = model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1].log_softmax(1)
    assert try_int8(model)
    cache = Int8Cache(model, [prompt])
    assert gap(cache.logits, own[:1]) < 0.05
    for size in (4, 1, 3):
        assert cache.log_probs(reply[:size]).sum().item() == pytest.approx(
            own[range(size), reply[:size]].sum().item(), abs=0.2
        )


def test_a_reply_in_8_bits_does_not_depend_on_its_batch_or_on_earlier_prompts():
    prompts = [list(range(5, end)) for end in (30, 31, 20, 30)]
    alone, together = model_of(), model_of()
    assert try_int8(alone) and try_int8(together)
    prefix_cache._of_models[alone] = PrefixCache(0)
    expected = torch.cat([Int8Cache(alone, [each]).logits for each in prompts])
    assert torch.equal(Int8Cache(together, prompts).logits, expected)
    first, second = (Sampler(each, toy.renderer("llama")) for each in (alone, together))
    decoding = Decoding(max_new_tokens=20)
    assert second.sample(prompts, decoding) == [first.sample([p], decoding)[0] for p in prompts]


def test_models_that_8_bits_would_change_are_left_as_they_are():
    assert not try_int8(model_of("mistral", sliding_window=64))
    stretching = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    assert not try_int8(model_of(rope_parameters=stretching))
    (changed := model_of()).model.norm.forward = torch.neg
    assert not try_int8(changed)


def test_8_bits_are_the_default_only_for_a_model_of_some_size(tmp_path, toy_files, monkeypatch):
    model_of().save_pretrained(tmp_path)
    toy.tokenizer().save_pretrained(tmp_path)
    assert load(tmp_path)._opened.sampler.model.dtype == torch.float32
    assert not is_int8(load(tmp_path)._opened.sampler.model)
    asked = load(tmp_path, "int8")
    assert is_int8(asked._opened.sampler.model)
    beams = [Prompt((Message("user", "hi"),))], Decoding(max_new_tokens=1, beams=2)
    assert asked.complete(*beams) == load(tmp_path).complete(*beams)
    monkeypatch.setattr(int8, "_FEWEST_WEIGHTS", 0)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    assert is_int8(load(tmp_path)._opened.sampler.model) != torch.accelerator.is_available()
    with pytest.raises(InputError, match="cannot reply in int8"):
        load(toy_files.model("gpt2"), "int8")


def test_a_chat_reads_each_turn_once():
    try_packing(model := model_of())
    sampler, read, decoding = Sampler(model, toy.renderer("llama")), [], Decoding(max_new_tokens=1)
    list(sampler.stream(list(range(5, 35)), decoding))
    model.model.embed_tokens.register_forward_pre_hook(
        lambda _, given: read.append(given[0].numel())
    )
    list(sampler.stream(list(range(5, 40)), decoding))
    assert read == [5]
