"""Files that were cut short, removed or replaced, and a full disk."""

import resource
import shutil
from pathlib import Path

import pytest
import toy

import wellspoken
from wellspoken import InputError, TrainingStopped
from wellspoken.training.callbacks import Checkpointer

BRIEF = {"objective": "mle", "lora": True, "max_steps": 2, "save_steps": 1, "data": toy.records(8)}


def cut_short(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


@pytest.fixture(scope="module")
def stopped(toy_files, tmp_path_factory):
    """A folder with a base model, and a run on it that stopped after its first checkpoint."""

    def save_and_stop(*arguments, **options):
        on_save(*arguments, **options)
        raise TrainingStopped

    folder, on_save = tmp_path_factory.mktemp("stopped"), Checkpointer.on_save
    shutil.copytree(toy_files.model("llama"), folder / "base")
    with pytest.MonkeyPatch.context() as patched, pytest.raises(TrainingStopped):
        patched.setattr(Checkpointer, "on_save", save_and_stop)
        toy_files.train(folder / "run", folder / "base", **BRIEF)
    return folder


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("optimizer.pt", lambda file: file.unlink()),
        ("optimizer.pt", cut_short),
        ("model.safetensors", cut_short),
        ("trainer_state.json", cut_short),
        ("recipe.toml", cut_short),
    ],
)
def test_a_damaged_run_names_the_file(toy_files, stopped, tmp_path, name, damage):
    run = shutil.copytree(stopped / "run", tmp_path / "run")
    damage(next(run.rglob(name)))
    with pytest.raises(InputError, match=rf"{name} is damaged.*Restore it"):
        toy_files.train(run, stopped / "base", **BRIEF, resume=True)


def test_an_adapter_does_not_resume_on_other_weights(toy_files, stopped):
    file = stopped / "base/model.safetensors"
    whole = file.read_bytes()
    file.write_bytes(whole[:-4] + bytes(4))
    with pytest.raises(InputError, match="Put back the weights"):
        toy_files.train(stopped / "run", stopped / "base", **BRIEF, resume=True)
    file.write_bytes(whole)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_damaged_model_names_the_file(toy_run, tmp_path, name):
    run = shutil.copytree(toy_run, tmp_path / "run")
    cut_short(run / "model" / name)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        wellspoken.load(run)


@pytest.mark.parametrize("share", [0.3, 1], ids=["weights", "optimiser"])
def test_a_disk_without_room_stops_the_run_with_a_remedy(toy_files, tmp_path, share):
    model, limits = toy_files.model("llama"), resource.getrlimit(resource.RLIMIT_FSIZE)
    room = int(share * (Path(model) / "model.safetensors").stat().st_size) + 2000
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(TrainingStopped, match=r"no room left.*--resume"):
            wellspoken.train(toy.records(8), model, tmp_path, objective="mle", max_steps=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
