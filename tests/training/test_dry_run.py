"""`--dry-run`, and the advice on memory. How near its time comes is a benchmark's matter."""

import json
import shutil

import pytest
import torch
import toy
from transformers import LlamaConfig

import wellspoken
from wellspoken import TrainingStopped
from wellspoken.training.learner import Learner
from wellspoken.training.memory_estimate import ModelSize, is_tight
from wellspoken.training.recipes import make_config

LLAMA_8B = {"vocab_size": 128256, "hidden_size": 4096, "intermediate_size": 14336}
LLAMA_8B |= {"num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8}


def test_it_counts_the_updates_that_the_run_then_makes(toy_files, tmp_path):
    data, model = toy.records(12), toy_files.model("llama")
    options = {"vectors": str(toy_files.vectors), "epochs": 2, "batch_size": 4}

    estimate = wellspoken.dry_run(data, model, **options)

    run = wellspoken.train(data, model, tmp_path, **options)
    last = json.loads((run / "logs/likelihood.jsonl").read_text().splitlines()[-1])
    assert estimate.updates["likelihood"] == last["step"] and "contrast-1" in estimate.updates
    assert 0 < estimate.reply_tokens < estimate.tokens and estimate.fits


def test_the_command_keeps_nothing(wellspoken, toy_files, tmp_path):
    flags = ["--dry-run", "--objective", "mle", "--batch-size", 64]
    code, out, _ = wellspoken(*toy_files.command(tmp_path / "run", *flags))
    assert code == 0 and not any(tmp_path.iterdir())
    assert "12 (likelihood)" in out and "--batch-size 32 --accumulation 2" in out


def test_the_weights_of_llama_8b(monkeypatch):
    monkeypatch.setattr("wellspoken.training.optimizer.best_device", lambda: torch.device("cpu"))
    size = ModelSize.of(LlamaConfig(**LLAMA_8B, dtype="bfloat16"))
    # Its published count, and that of an adapter of rank 16 on all linear layers.
    assert (size.parameters, 16 * size.per_rank) == (8_030_261_248, 41_943_040)
    recipe = make_config(None, {"model": "x", "lora": True, "precision": "bfloat16"})
    assert size.weight_bytes(recipe) == 2 * 8_030_261_248 + 14 * 41_943_040
    # Only the default holds a reference model.
    recipes = (make_config(None, {"model": "x", "objective": each}) for each in ("mle", "ranked"))
    assert [size.weight_bytes(each) / size.parameters for each in recipes] == [10, 14]
    exact = make_config(None, {"model": "x", "objective": "mle", "precision": "float32"})
    assert size.weight_bytes(exact) == 16 * size.parameters


@pytest.mark.parametrize(("gigabytes", "expected"), [(40, True), (80, False)])
def test_checkpointing_is_needed_for_8b_on_a_small_gpu_only(monkeypatch, gigabytes, expected):
    monkeypatch.setattr(
        "wellspoken.training.memory_estimate.device_memory", lambda _: gigabytes * 2**30
    )
    recipe = make_config(None, {"model": "x", "lora": True, "precision": "bfloat16"})
    assert is_tight(recipe, LlamaConfig(**LLAMA_8B, dtype="bfloat16")) == expected


def test_a_model_that_cannot_fit_is_not_loaded(wellspoken, toy_files, tmp_path):
    huge = shutil.copytree(toy_files.model("llama"), tmp_path / "huge")
    LlamaConfig(**LLAMA_8B | {"hidden_size": 2**20}).save_pretrained(huge)
    code, out, _ = wellspoken("train", toy_files.data, "--model", huge, "--dry-run")
    assert code == 0 and "does not fit" in out and "--lora --quantize 4bit  (saves" in out


def test_running_out_of_memory_names_the_flags(toy_files, tmp_path, monkeypatch):
    monkeypatch.setattr(Learner, "forward", lambda *_: torch.empty(2**50))
    with pytest.raises(TrainingStopped, match=r"--batch-size 4 --accumulation 2.*--quantize 4bit"):
        toy_files.train(tmp_path, objective="mle", batch_size=8)
