"""A run that is stopped, in any way and at any moment, ends as an unbroken one does."""

import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import datetime, timedelta

import pytest
import toy
from safetensors.torch import load_file
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.testing import assert_close

import wellspoken
from wellspoken import InputError, TrainingStopped

# Runs jobs one after another, each in processes forked from this one, which spares importing
# everything again. A process sends itself SIGKILL as it is about to touch a path that matches.
JOBS = """
import json, multiprocessing, os, re, signal, socket, sys
from wellspoken import train

jobs, count, options = json.loads(sys.argv[1])
if options.get("lora"):
    import peft

def work(out, fatal, rank, port):
    def watch(event, arguments):
        if event in ("open", "os.rename", "os.rmdir") and re.search(fatal, str(arguments[0])):
            os.kill(os.getpid(), signal.SIGKILL)

    if count > 1:
        place = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count}
        place |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
        os.environ.update({name: str(value) for name, value in place.items()})
    if fatal:
        sys.addaudithook(watch)
    train(out=out, resume=True, **options)

for out, fatal in jobs:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    fork = multiprocessing.get_context("fork").Process
    processes = [fork(target=work, args=(out, fatal, rank, port)) for rank in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert processes[0].exitcode == (-signal.SIGKILL if fatal else 0), (out, fatal)
"""


def weights(run):
    return load_file(run / "model/model.safetensors")


@pytest.fixture
def launch(toy_files, tmp_path):
    """Train the from-scratch Transformer once for each (run's name, fatal moment or None)."""

    def launch(jobs, processes=1, **options):
        options = {"data": str(toy_files.data), "model": "transformer"} | options
        options |= {"vectors": str(toy_files.vectors), "precision": "float32"}
        given = [[(str(tmp_path / name), fatal) for name, fatal in jobs], processes, options]
        subprocess.run([sys.executable, "-c", JOBS, json.dumps(given)], check=True)

    return launch


def test_kill_9_in_any_part_of_a_run(toy_files, tmp_path, launch):
    # The from-scratch Transformer has dropout and a learnt vocabulary; deeprl has three stages.
    options = {"objective": "deeprl", "max_steps": 12, "save_steps": 2, "batch_size": 4}
    options["settings"] = {"likelihood_share": 2 / 3, "contexts": 1, "dull_replies": 1}
    moments = [
        r"recipe\.toml\.\w+\.partial",  # before the first update
        r"likelihood/checkpoint-6/trainer_state\.json",  # in the middle of a save
        r"^checkpoint-8$",  # while a finished stage is tidied away
        r"deeprl/checkpoint-2/whole",  # at the very end of a save
        r"model\.\w+\.partial/model/README",  # in the middle of the export
    ]
    launch([("broken", moment) for moment in moments], **options)

    resumed = toy_files.train(tmp_path / "broken", "transformer", resume=True, **options)
    unbroken = toy_files.train(tmp_path / "unbroken", "transformer", **options)
    assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)


def test_two_processes_resume_mid_epoch(tmp_path, launch):
    options = {"objective": "attribute", "max_steps": 10, "save_steps": 3, "batch_size": 3}
    jobs = [("broken", r"checkpoint-9/trainer_state\.json"), ("broken", None), ("unbroken", None)]
    launch(jobs, processes=2, accumulation=2, **options)
    assert_close(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"), atol=0, rtol=0)


@pytest.mark.slow
def test_two_processes_resume_among_their_own_replies_and_votes(toy_files, tmp_path, launch):
    votes = [
        {"prompt": animal, "chosen": fact, "rejected": "no"} for animal, fact in toy.FACTS.items()
    ]
    options = {"max_steps": 5, "save_steps": 1, "batch_size": 2, "preferences": votes}
    options |= {"valid": toy.records(2), "settings": {"rounds": 2, "strengths": [1.0]}}
    options |= {"model": toy_files.model("llama"), "lora": True}
    moments = [r"contrast-2/checkpoint-1/whole", r"preferences/checkpoint-3/whole", None]
    launch([*(("broken", m) for m in moments), ("unbroken", None)], processes=2, **options)
    assert_close(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"), atol=0, rtol=0)


def after_update(number, action):
    updates = iter(range(1, 10**6))
    return register_optimizer_step_post_hook(
        lambda optimizer, *_: action(optimizer) if next(updates) == number else None
    )


def ctrl_c(_):
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "attribute", "lora": True},
        {"objective": "wellspoken", "precision": "auto"},  # On a CPU, with 16-bit moments.
        {"objective": "unlikelihood", "settings": {"likelihood_share": 0.3}},
    ],
)
def test_ctrl_c_saves_first(toy_files, tmp_path, capsys, options):
    options = {"max_steps": 10, "save_steps": 100} | options
    with after_update(7, ctrl_c), pytest.raises(TrainingStopped, match="--resume"):
        toy_files.train(tmp_path / "broken", **options)
    with pytest.raises(InputError, match="has not finished"):
        wellspoken.load(tmp_path / "broken")

    resumed = toy_files.train(tmp_path / "broken", resume=True, **options)

    assert "Resuming" in capsys.readouterr().err
    unbroken = toy_files.train(tmp_path / "unbroken", **options)
    assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)


def test_a_template_that_prints_the_date_resumes_after_midnight(toy_files, tmp_path, monkeypatch):
    model = shutil.copytree(toy_files.model("llama"), tmp_path / "dated")
    (model / "chat_template.jinja").write_text("{{ strftime_now('%d %b') }}" + toy.CHATML)
    with after_update(2, ctrl_c), pytest.raises(TrainingStopped):
        toy_files.train(tmp_path / "broken", model, max_steps=4)
    shutil.copytree(tmp_path / "broken", tmp_path / "same day")
    same_day = toy_files.train(tmp_path / "same day", model, max_steps=4, resume=True)

    class Tomorrow(datetime):
        @classmethod
        def now(cls):
            return datetime.now() + timedelta(days=1)

    for module in ("transformers.utils.chat_template_utils", "wellspoken.training.pipeline"):
        monkeypatch.setattr(sys.modules[module], "datetime", Tomorrow)
    resumed = toy_files.train(tmp_path / "broken", model, max_steps=4, resume=True)

    assert_close(weights(resumed), weights(same_day), atol=0, rtol=0)
    assert "strftime_now" in (resumed / "model/chat_template.jinja").read_text()


def test_resuming_with_other_data_or_settings_names_the_difference(toy_files, tmp_path):
    run = toy_files.train(tmp_path / "run", max_steps=3)
    other = toy.write(tmp_path / "other.jsonl", toy.records(200, seed=5))
    for change, named in [
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"learning_rate": 0.5}, "learning_rate was 0.0016 and is now 0.5"),
        ({"settings": {"weights": {"relatedness": 0}}}, "settings.weights.relatedness was 1.0"),
        ({"system": "be kind"}, "system was not set and is now be kind"),
        ({"max_steps": None, "epochs": 1}, "epochs was not set and is now 1"),
        ({"data": other}, "training data was .* checksum"),
    ]:
        with pytest.raises(InputError, match=named):
            toy_files.train(run, resume=True, **{"max_steps": 3} | change)

    before = (run / "model/model.safetensors").stat().st_mtime_ns
    wellspoken.train(toy_files.data, out=run, config=run / "recipe.toml", resume=True)
    assert (run / "model/model.safetensors").stat().st_mtime_ns == before


@pytest.mark.parametrize("spoilt_update", [5, 6])
def test_a_loss_that_is_not_finite_stops_and_keeps_the_last_good_checkpoint(
    toy_files, tmp_path, spoilt_update
):
    def spoil(optimizer):
        optimizer.param_groups[0]["params"][1].data.fill_(float("nan"))

    with after_update(spoilt_update, spoil), pytest.raises(TrainingStopped, match="not finite"):
        toy_files.train(tmp_path / "run", objective="mle", max_steps=9, save_steps=3)

    (kept,) = (tmp_path / "run/checkpoints/likelihood").iterdir()
    assert kept.name == "checkpoint-3"
    assert all(w.isfinite().all() for w in load_file(kept / "model.safetensors").values())


def test_early_stopping_exports_the_best_checkpoint(toy_files, tmp_path, capsys):
    unlike = toy.write(tmp_path / "valid.jsonl", [{"messages": toy.messages("cat", "QZ XJ#")}])
    options = {"objective": "mle", "valid": unlike, "save_steps": 5, "warmup_steps": 0}
    snapshot = {}

    def remember(optimizer):
        snapshot["norm"] = optimizer.param_groups[1]["params"][-1].detach().clone()

    with after_update(5, remember):
        run = toy_files.train(tmp_path / "run", max_steps=200, patience=2, **options)

    assert "stopped improving. Keeping likelihood update 5" in capsys.readouterr().err
    assert json.loads((run / "logs/likelihood.jsonl").read_text().splitlines()[-1])["step"] == 15
    assert_close(weights(run)["model.norm.weight"], snapshot["norm"])
