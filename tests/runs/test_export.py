"""`wellspoken export`."""

import json

import families
import pytest
import torch
import toy
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING_NAMES

import wellspoken
from wellspoken import InputError, load
from wellspoken.models.loading import load_tokenizer


@pytest.fixture(scope="module")
def adapted(toy_files, toy_run, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "shop"
    return toy_files.train(out, toy_run, objective="mle", lora=True, max_steps=2)


def test_an_adapter_and_then_a_merged_model_reply_as_the_run_does(wellspoken, adapted, tmp_path):
    adapter, merged = adapted.with_name("shop-adapter"), tmp_path / "new/merged"
    assert wellspoken("export", adapted, "--to", "adapter")[:2] == (0, f"{adapter}\n")
    assert (
        wellspoken("export", adapter, "--to", "hf", "-o", merged, "--precision", "float16")[0] == 0
    )

    question, answer = toy.exchange("owl")
    assert {load(each).reply(question) for each in (adapted, adapter, merged)} == {answer}
    assert {w.dtype for w in load_file(merged / "model.safetensors").values()} == {torch.float16}
    assert json.loads((merged / "config.json").read_text())["dtype"] == "float16"
    assert "library_name: transformers" in (merged / "README.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"to": "adapter"}, "not trained with --lora"),
        ({"to": "guff"}, "Did you mean 'gguf'"),
        ({"to": "hf", "quantize": "q8_0"}, "applies to --to gguf"),
        ({"to": "gguf", "quantize": "4bit"}, "Choose from: .*q4_k_m"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(toy_run, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        wellspoken.export(toy_run, out=tmp_path / "out", **arguments)
    assert not any(tmp_path.iterdir())


def test_an_empty_folder_is_filled_as_windows_cannot_replace_one(toy_run, tmp_path):
    before = tmp_path.stat().st_ino
    wellspoken.export(toy_run, "hf", tmp_path)
    assert (tmp_path / "model.safetensors").exists() and tmp_path.stat().st_ino == before


def _as_fp8(weights):
    for name in [name for name in weights if name.endswith("proj.weight")]:
        weights[f"{name}_scale_inv"] = torch.full((2, 2), 0.5)
        weights[name] = (2 * weights[name]).to(torch.float8_e4m3fn)
    return "model.layers.0.mlp.up_proj.weight", {"weight_block_size": [32, 32]}


def _as_mxfp4(weights):
    for name in [name for name in weights if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = weights.pop(name).shape
        blocks = experts, outputs, inputs // 32
        weights[f"{name}_blocks"] = torch.full((*blocks, 16), 0x22, dtype=torch.uint8)  # Ones.
        weights[f"{name}_scales"] = torch.full(blocks, 126, dtype=torch.uint8)  # A half.
    return "model.layers.0.mlp.experts.down_proj", {}


@pytest.mark.parametrize(
    ("family", "method", "quantize"), [("qwen-3", "fp8", _as_fp8), ("gpt-oss", "mxfp4", _as_mxfp4)]
)
def test_a_quantised_source_is_exported_as_plain_weights(family, method, quantize, tmp_path):
    source = families.save(family, tmp_path / "source", num_key_value_heads=2)
    weights = load_file(source / "model.safetensors")
    name, options = quantize(weights)
    save_file(weights, source / "model.safetensors")
    config = json.loads((source / "config.json").read_text())
    config["quantization_config"] = {"quant_method": method, **options}
    (source / "config.json").write_text(json.dumps(config))

    out = wellspoken.export(source, "hf")

    assert "quantization_config" not in json.loads((out / "config.json").read_text())
    stored = weights[name].float() if name in weights else torch.ones(4, 64, 64)
    assert_close(load_file(out / "model.safetensors")[name], stored / 2)


def test_mistrals_own_library_does_not_replace_the_chat_template(tmp_path, monkeypatch):
    source = families.save("mistral", tmp_path)
    # As where `mistral-common` is installed, and the model has its files.
    monkeypatch.setitem(TOKENIZER_MAPPING_NAMES, "mistral", "MistralCommonBackend")
    resolve = "transformers.integrations.mistral.tokenizer.resolve_mistral_format"
    monkeypatch.setattr(resolve, lambda *_, **__: pytest.fail("It would be used."))
    assert load_tokenizer(source).chat_template == families.template("mistral")


def test_a_folder_with_files_is_never_replaced(toy_run, tmp_path):
    (tmp_path / "notes.txt").touch()
    for folder, cause in [(tmp_path, "holds other files"), (toy_run / "model", "part of the run")]:
        with pytest.raises(InputError, match=cause):
            wellspoken.export(toy_run, "hf", folder)
