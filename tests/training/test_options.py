import shutil

import pytest
import torch
import toy
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

import wellspoken
from wellspoken.models.backbone import Backbone
from wellspoken.models.loading import load_model
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import render
from wellspoken.runs.folder import RunFolder
from wellspoken.training import results
from wellspoken.training.model_factory import _enable_checkpointing


@pytest.mark.parametrize("family", ["llama", "gpt2", "t5"])
def test_merged_lora_gives_the_adapted_models_logits(toy_files, tmp_path, monkeypatch, family):
    tokens = torch.tensor([[5, 9, 200, 31]])
    inputs = {"input_ids": tokens} | ({"decoder_input_ids": tokens} if family == "t5" else {})
    export, adapted = results.write_model, []

    def look_then_export(model, *rest):
        adapted.append(model.eval()(**inputs).logits)
        export(model, *rest)

    monkeypatch.setattr(results, "write_model", look_then_export)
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


def test_gradient_checkpointing_leaves_dropout_off_where_the_objective_has_it_off():
    # This family's layers apply dropout by their own mode, the one that checkpointing looks at.
    batch = collate(
        render(toy.conversations(toy.records(3)), toy.renderer("pegasus"), 128).examples
    )

    def gradients_and_passes(checkpointing):
        model, passes = toy.model("pegasus"), []
        layer = model.get_decoder().layers[0]
        layer.dropout = model.get_decoder().dropout = 0.5
        layer.fc1.register_forward_hook(lambda *_: passes.append(1))
        if checkpointing:
            _enable_checkpointing(model)
        backbone = Backbone(model)
        backbone.dropout, passes[:] = False, []
        backbone.train()(batch).tokens[:, 0].sum().backward()
        return [weight.grad for weight in model.parameters() if weight.grad is not None], len(
            passes
        )

    (plain, once), (checkpointed, twice) = map(gradients_and_passes, (False, True))
    assert_close(plain, checkpointed)
    assert (once, twice) == (1, 2)


def test_a_run_remembers_what_the_runs_before_it_trained_on(toy_files, tmp_path):
    first, second, third = (
        [{"messages": toy.messages(*toy.exchange(a))}] for a in ("cat", "dog", "owl")
    )
    run = toy_files.train(tmp_path / "first", data=first, max_steps=1)
    later = toy_files.train(tmp_path / "second", run, second, max_steps=1)
    shutil.rmtree(run)
    last = toy_files.train(
        tmp_path / "third", later / "model", third + first, valid=third, max_steps=1
    )

    assert RunFolder(last).training_conversations() == toy.conversations(first + second + third)
    vectors = dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))
    assert wellspoken.evaluate(later, first + third, **vectors)["unseen_replies"] == 1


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
        model,
        tokenizer,
        toy_files.data,
        total_batches=200,
        objective="attribute",
        vectors=str(toy_files.vectors),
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
