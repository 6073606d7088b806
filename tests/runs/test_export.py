"""`wellspoken export`."""

import json

import pytest
import torch
import toy
from safetensors.torch import load_file

import wellspoken
from wellspoken import InputError, load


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


def test_a_folder_with_files_is_never_replaced(toy_run, tmp_path):
    (tmp_path / "notes.txt").touch()
    for folder, cause in [(tmp_path, "holds other files"), (toy_run / "model", "part of the run")]:
        with pytest.raises(InputError, match=cause):
            wellspoken.export(toy_run, "hf", folder)
