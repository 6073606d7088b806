import pytest
import torch
import toy
import transformers
from peft import LoraConfig, get_peft_model
from torch.testing import assert_close

from wellspoken.models.adapters import with_new_adapter
from wellspoken.models.backbone import Backbone
from wellspoken.models.hardware import computing_in
from wellspoken.models.kernels.fused_layers import has_fused_layers, train_in_int8
from wellspoken.models.quantization import load_frozen
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import render

SHAPE = {"vocab_size": 400, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
SHAPE |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
YARN = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 100.0}


@pytest.fixture(scope="module")
def batch():
    return collate(render(toy.conversations(toy.records(4)), toy.renderer(), 128).examples)


def model_of(family="llama", **options):
    config = transformers.AutoConfig.for_model(family, **SHAPE, **options)
    return shaken(transformers.AutoModelForCausalLM.from_config(config))


def shaken(model):
    """Norms start at one, and biases and adapters at zero, where mistakes would not show."""
    torch.manual_seed(0)
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data += 0.1 * torch.randn_like(weight)
    return model


def both_ways(model, batch, dtype=torch.float32):
    """The states and the gradient, by our layers and by the model's own."""
    backbone = Backbone(model, fused=True).train()
    assert backbone.packs and has_fused_layers(model)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    for backbone.fused in (True, False):
        with computing_in(dtype, backbone.device):
            states = backbone(batch).tokens.float()
        slopes = torch.autograd.grad(states.sin().mean(), trained, materialize_grads=True)
        yield states, torch.cat([slope.flatten() for slope in slopes])


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {}),
        ("llama", {"attention_bias": True, "mlp_bias": True, "rope_parameters": YARN}),
        ("mistral", {"sliding_window": None}),
        ("qwen2", {}),
        ("qwen3", {}),
    ],
)
def test_states_and_gradient_are_the_models_own(family, options, batch):
    assert_close(*both_ways(model_of(family, **options), batch))


def test_a_table_with_a_16_bit_gradient_gets_the_models_own(batch):
    model = model_of(pad_token_id=int(batch.tokens[0, 1]))
    model.get_input_embeddings().weight.grad_dtype = torch.bfloat16
    assert_close(*both_ways(model, batch), rtol=0.01, atol=1e-5)


@pytest.mark.parametrize("markers", [[], [2, 4]])
@pytest.mark.parametrize("checkpointing", [False, True])
def test_adapters_on_16_bit_weights_get_the_same_gradient(tmp_path, batch, markers, checkpointing):
    model_of().bfloat16().save_pretrained(tmp_path)
    model = load_frozen(str(tmp_path), torch.float32, None)
    if checkpointing:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    assert_close(*both_ways(shaken(with_new_adapter(model, 4, markers)), batch))


@pytest.mark.parametrize("family", ["llama", "qwen3"])
@pytest.mark.parametrize("lora", [False, True])
def test_bfloat16_differs_by_rounding_only(family, lora, batch):
    model = model_of(family)
    model = shaken(with_new_adapter(model.bfloat16(), 4, [])) if lora else model
    for ours, own in zip(*both_ways(model, batch, torch.bfloat16), strict=True):
        assert torch.cosine_similarity(ours.flatten(), own.flatten(), dim=0) > 0.998


@pytest.mark.parametrize(
    "make",
    [
        lambda: toy.model("scaled"),
        lambda: model_of(hidden_act="gelu"),
        lambda: model_of(attention_dropout=0.1),
        lambda: get_peft_model(model_of(), LoraConfig(lora_dropout=0.1)),
        lambda: get_peft_model(model_of(), LoraConfig(use_dora=True)),
    ],
)
def test_any_other_model_keeps_its_own_layers(make):
    assert not has_fused_layers(make())


def test_a_hook_or_a_switched_off_adapter_takes_effect(batch):
    model = shaken(with_new_adapter(model_of(), 4, []))
    fused, plain = Backbone(model, fused=True), Backbone(model)
    mlp, before = model.get_decoder().layers[0].mlp, fused(batch).tokens
    for change in (model.disable_adapter, lambda: mlp.register_forward_hook(lambda *io: -io[2])):
        with change():
            assert_close(fused(batch).tokens, plain(batch).tokens)
            assert not torch.allclose(fused(batch).tokens, before, atol=0.01)


def test_it_keeps_far_less_for_the_backward_pass(batch):
    backbone = Backbone(model_of(), fused=True)

    def bytes_kept():
        kept = {}

        def record(tensor):
            kept[tensor.untyped_storage().data_ptr()] = tensor
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(record, lambda tensor: tensor):
            backbone(batch)
        for weight in backbone.parameters():
            kept.pop(weight.data_ptr(), None)
        return sum(each.untyped_storage().nbytes() for each in kept.values())

    fused, backbone.fused = bytes_kept(), False
    assert fused < 0.6 * bytes_kept()


@pytest.mark.parametrize("checkpointing", [False, True])
def test_8_bit_weights_give_nearly_the_gradient_and_do_not_validate(batch, checkpointing):
    config = transformers.LlamaConfig(**SHAPE | {"intermediate_size": 128}, attention_bias=True)
    model = shaken(transformers.LlamaForCausalLM(config)).bfloat16()
    if checkpointing:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    backbone = Backbone(model := shaken(with_new_adapter(model, 4, [])), fused=True)
    validate = torch.no_grad(lambda: backbone(batch).tokens)
    exact, validated = next(both_ways(model, batch, torch.bfloat16)), validate()
    train_in_int8(model)
    for ours, own in zip(next(both_ways(model, batch, torch.bfloat16)), exact, strict=True):
        assert torch.cosine_similarity(ours.flatten(), own.flatten(), dim=0) > 0.99
        assert not torch.equal(ours, own)
    assert torch.equal(validate(), validated)


def test_a_layer_that_cannot_be_rotated_keeps_the_model_in_16_bits():
    train_in_int8(model := with_new_adapter(model_of().bfloat16(), 4, []))
    assert not any(hasattr(layer, "int8") for layer in model.modules())
