"""LoRA on frozen weights of 16 or 4 bits, and adapters in and out."""

import json
import shutil
import tomllib

import families
import pytest
import torch
import toy
from safetensors.torch import load_file, save_file
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.testing import assert_close

import wellspoken
from wellspoken import InputError, TrainingStopped
from wellspoken.models.adapters import with_new_adapter
from wellspoken.models.loading import load_model
from wellspoken.models.quantization import load_frozen
from wellspoken.training.callbacks import Checkpointer

TOKENS = torch.tensor([[5, 9, 200, 31]])
BRIEF = {"objective": "mle", "lora": True, "max_steps": 2, "data": toy.records(8)}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return families.save("qwen-2.5", tmp_path_factory.mktemp("source"), torch.bfloat16)


@pytest.mark.parametrize(
    ("dtype", "quantize", "bits"),
    [
        (torch.bfloat16, None, 16),
        (torch.float16, None, 16),
        (torch.float32, None, 16),
        (torch.bfloat16, "4bit", 4),
        (torch.float32, "4bit", 4),
    ],
)
def test_frozen_weights_take_so_many_bits_and_pass_the_gradient(source, dtype, quantize, bits):
    def gradient(base):
        torch.manual_seed(0)
        model = with_new_adapter(base, 2)
        for weight in model.parameters():
            if weight.requires_grad:  # `peft` would start them rounded to the base's type.
                weight.data.normal_(std=0.01)
        with torch.no_grad():
            model.eval()(TOKENS)  # A validation comes first.
        model(TOKENS, labels=TOKENS).loss.backward()
        return torch.cat([w.grad.flatten() for w in model.parameters() if w.requires_grad])

    frozen = load_frozen(str(source), dtype, quantize)
    assert frozen.model.layers[0].mlp.up_proj.weight.nbytes == 64 * 64 * bits / 8

    found, expected = gradient(frozen), gradient(load_model(source))
    if (dtype, quantize) == (torch.float32, None):
        assert_close(found, expected, atol=1e-5, rtol=1e-4)
    assert torch.cosine_similarity(found, expected, dim=0) > (0.7 if quantize else 0.99)


def test_the_default_runs_on_4_bits_and_merges_into_the_sources_own_weights(
    toy_files, source, tmp_path, monkeypatch
):
    monkeypatch.setattr("wellspoken.training.model_factory._LARGE", 0)
    monkeypatch.setattr("wellspoken.training.memory_estimate.device_memory", lambda _: 2**20)
    options = BRIEF | {"objective": "ranked", "quantize": "4bit", "precision": "bfloat16"}
    run = toy_files.train(tmp_path, source, **options, train_markers=False)

    assert (run / "logs/contrast-1.jsonl").exists()
    assert tomllib.loads((run / "recipe.toml").read_text())["gradient_checkpointing"]
    before, after = (load_file(folder / "model.safetensors") for folder in (source, run / "model"))
    adapter, layer = (
        load_file(run / "adapter/adapter_model.safetensors"),
        "model.layers.0.mlp.up_proj",
    )
    up, down = (adapter[f"base_model.model.{layer}.lora_{part}.weight"] for part in "BA")
    expected = (before[f"{layer}.weight"] + 2 * up @ down).bfloat16()
    assert_close(after[f"{layer}.weight"], expected)
    assert not expected.equal(before[f"{layer}.weight"])


def test_a_checkpoint_holds_only_what_trains_and_a_former_one_resumes(
    toy_files, source, tmp_path, monkeypatch
):
    def save_and_stop(*arguments, **options):
        on_save(*arguments, **options)
        raise TrainingStopped

    on_save, options = Checkpointer.on_save, BRIEF | {"save_steps": 1}
    with monkeypatch.context() as patched, pytest.raises(TrainingStopped):
        patched.setattr(Checkpointer, "on_save", save_and_stop)
        toy_files.train(tmp_path, source, **options, train_markers=False)
    (file,) = tmp_path.glob("checkpoints/*/*/model.safetensors")
    assert all(".lora_" in name for name in load_file(file))

    recipe = tmp_path / "recipe.toml"
    recipe.write_text(recipe.read_text().replace("train_markers = false\n", ""))
    assert (toy_files.train(tmp_path, source, **options, resume=True) / "model").exists()


@pytest.mark.parametrize("is_tied", [True, False])
def test_an_end_marker_that_was_never_trained_is_learnt(toy_files, toy_run, tmp_path, is_tied):
    base = shutil.copytree(toy_run / "model", tmp_path / "base")
    weights = load_file(base / "model.safetensors")
    weights["model.embed_tokens.weight"][2] = 0  # <|end|>
    if not is_tied:
        weights["lm_head.weight"] = weights["model.embed_tokens.weight"].clone()
        config = json.loads((base / "config.json").read_text()) | {"tie_word_embeddings": False}
        (base / "config.json").write_text(json.dumps(config))
    save_file(weights, base / "model.safetensors")
    question, answer = toy.exchange("cat")
    assert wellspoken.load(base).reply(question) != answer

    run = toy_files.train(tmp_path / "run", base, objective="mle", lora=True, max_steps=30)

    assert wellspoken.load(run).reply(question) == answer
    assert wellspoken.load(run / "adapter").reply(question) == answer
    after = load_model(run / "model").get_output_embeddings().weight
    changed = (after != weights["model.embed_tokens.weight"]).any(1).nonzero()[:, 0]
    assert 2 in changed and changed.max() < 6  # Only markers.


@pytest.mark.parametrize("lora", [True, False])
def test_an_adapter_trains_on_and_the_card_names_each_run(toy_files, source, tmp_path, lora):
    first = toy_files.train(tmp_path / "first", source, **BRIEF)
    options = BRIEF | {"lora": lora, "objective": "unlikelihood", "learning_rate": 1e-9}
    second = toy_files.train(tmp_path / "second", first / "adapter", **options)

    logits = [load_model(run / "model")(TOKENS).logits for run in (first, second)]
    assert_close(*logits, atol=1e-3, rtol=1e-3)
    if lora:
        config = json.loads((second / "adapter/adapter_config.json").read_text())
        assert config["base_model_name_or_path"] == str(source)
    card = (second / "model/README.md").read_text()
    assert f"`{source.name}`, trained with wellspoken's `mle`, and then `unlikelihood`" in card
    assert str(tmp_path.parent) not in card


def test_an_adapter_whose_base_is_gone_says_so(toy_files, tmp_path):
    (tmp_path / "adapter_config.json").write_text('{"base_model_name_or_path": "/gone/model"}')
    with pytest.raises(InputError, match="is an adapter, and its base model '/gone/model'"):
        wellspoken.load(tmp_path)


def test_a_token_without_an_embedding_is_refused_only_where_it_is_used(toy_files, tmp_path):
    base, tokenizer = shutil.copytree(toy_files.model("llama"), tmp_path / "base"), toy.tokenizer()
    tokenizer.add_tokens(["zebra"])
    tokenizer.save_pretrained(base)
    run = toy_files.train(tmp_path / "run", base, **BRIEF)
    with pytest.raises(InputError, match=r"gives 'zebra' the number .* only"):
        wellspoken.load(run).reply("zebra")
    zebra = [{"messages": toy.messages("cat", "zebra")}]
    with pytest.raises(InputError, match="gives 'zebra'"):
        toy_files.train(tmp_path / "refused", base, **BRIEF | {"data": zebra})
    assert not (tmp_path / "refused").exists()


def test_parts_for_images_do_not_train_as_other_processes_would_wait_for_them(toy_files, tmp_path):
    source, seen = families.save("gemma-3", tmp_path / "source"), {}
    step = register_optimizer_step_pre_hook(
        lambda optimizer, *_: seen.update(
            {id(w): w.grad is not None for group in optimizer.param_groups for w in group["params"]}
        )
    )
    with step:
        toy_files.train(tmp_path / "run", source, **BRIEF | {"lora": False})
    assert seen and all(seen.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"quantize": "4bit"}, "Add --lora"), ({"lora": True, "quantize": "8bit"}, "'4bit'")],
)
def test_quantizing_needs_lora_and_a_known_kind(toy_files, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        toy_files.train(tmp_path, **options)


@pytest.mark.parametrize(
    ("objective", "precision", "stages"),
    [("mle", "auto", 1), ("mle", "bfloat16", 0), ("wellspoken", "auto", 0)],
)
def test_only_plain_training_at_the_default_precision_gets_8_bits(
    toy_files, tmp_path, monkeypatch, objective, precision, stages
):
    monkeypatch.setattr("wellspoken.training.model_factory._LARGE", 0)
    monkeypatch.setattr("wellspoken.training.model_factory.int8_is_quicker", lambda: True)
    monkeypatch.setattr("wellspoken.training.run.train_in_int8", (models := []).append)
    toy_files.train(tmp_path, lora=True, max_steps=1, objective=objective, precision=precision)
    assert len(models) == stages
