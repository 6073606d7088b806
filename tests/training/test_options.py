import pytest
import torch
import toy
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

import wellspoken
from wellspoken.models.loading import load_model
from wellspoken.runs.folder import RunFolder
from wellspoken.training import train as training


@pytest.mark.parametrize("family", ["llama", "gpt2", "t5"])
def test_merged_lora_gives_the_adapted_models_logits(toy_files, tmp_path, monkeypatch, family):
    tokens = torch.tensor([[5, 9, 200, 31]])
    inputs = {"input_ids": tokens} | ({"decoder_input_ids": tokens} if family == "t5" else {})
    export, adapted = training.export, []

    def look_then_export(model, *rest):
        adapted.append(model.eval()(**inputs).logits)
        export(model, *rest)

    monkeypatch.setattr(training, "export", look_then_export)
    run = toy_files.train(tmp_path / "run", family, lora=True, objective="mle", max_steps=10)

    merged = load_model(run / "model")(**inputs).logits
    assert_close(merged, adapted[0], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(
        merged, load_model(toy_files.model(family))(**inputs).logits, atol=0.01
    )
    assert not any("lora" in name for name in load_file(run / "model/model.safetensors"))


@pytest.mark.parametrize(("family", "lora"), [("llama", True), ("transformer", False)])
def test_gradient_checkpointing_changes_no_weight(toy_files, tmp_path, family, lora):
    options = {"objective": "attribute", "max_steps": 3, "lora": lora}
    runs = [
        toy_files.train(tmp_path / str(on), family, gradient_checkpointing=on, **options)
        for on in (False, True)
    ]
    assert_close(*(load_file(run / "model/model.safetensors") for run in runs))


def test_the_trainers_loggers_get_the_validation_figures(toy_files, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = toy_files.train(tmp_path / "run", objective="mle", max_steps=3, report_to=["tensorboard"])

    (events,) = run.rglob("events.out.*")
    assert [each.step for each in EventAccumulator(str(events)).Reload().Scalars("eval/nll")] == [3]


def test_a_run_folder_holds_no_pickle_and_its_card_no_local_path(toy_files, tmp_path):
    run = toy_files.train(tmp_path / "run", objective="attribute", max_steps=2)

    assert {file.name for file in run.iterdir()} - {".lock"} == {
        *("conversations.jsonl", "data.json", "heads.safetensors"),
        *("logs", "model", "recipe.toml", "samples"),
    }
    kinds = {file.suffix for file in (run / "model").iterdir()}
    assert kinds == {".json", ".safetensors", ".jinja", ".md"}
    assert str(toy_files.folder) not in (run / "model/README.md").read_text()
    assert set(RunFolder(run).training_conversations()) < set(toy.conversations(toy_files.data))


def test_the_objective_drops_into_a_stock_trainer(toy_files, tmp_path):
    model = AutoModelForCausalLM.from_pretrained(toy_files.model("llama"))
    tokenizer = AutoTokenizer.from_pretrained(toy_files.model("llama"))

    learner = wellspoken.WithObjective(
        model, tokenizer, toy_files.data, total_batches=200, vectors=str(toy_files.vectors)
    )
    arguments = TrainingArguments(
        tmp_path, max_steps=200, learning_rate=3e-3, remove_unused_columns=False
    )
    trainer = Trainer(learner, arguments, learner.collate, learner.examples, learner.examples[:8])
    trainer.train()

    assert trainer.evaluate()["eval_loss"] < 1
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    question, answer = toy.exchange("bee")
    assert wellspoken.load(tmp_path / "model").reply(question) == answer
