"""One config for flags, recipes and Python."""

import inspect

import pytest

import wellspoken
from wellspoken import InputError, ReadOptions
from wellspoken.runs.folder import RunFolder
from wellspoken.training.config import TrainConfig
from wellspoken.training.recipes import make_config, with_assignments


def test_train_has_an_argument_for_each_key():
    keys = TrainConfig.model_fields.keys() - {"format_version"}
    assert keys <= inspect.signature(wellspoken.train).parameters.keys()


def test_a_config_a_recipe_and_arguments_give_the_same_run(toy_files, tmp_path):
    given = {"model": toy_files.model("llama"), "objective": "mle", "max_steps": 1, "seed": 3}
    config = TrainConfig(**given, read_options=ReadOptions(reply_as="assistant"))
    (tmp_path / "recipe.toml").write_text(config.to_toml())
    ways = [
        {"config": config},
        {"config": tmp_path / "recipe.toml"},
        given | {"reply_as": "assistant"},
    ]

    runs = [
        wellspoken.train(toy_files.data, out=tmp_path / str(n), **w) for n, w in enumerate(ways)
    ]

    first, *others = (RunFolder(run).stored_recipe() for run in runs)
    assert others == [first, first] and (first["seed"], first["reply_as"]) == (3, "assistant")


@pytest.mark.parametrize(
    ("assigned", "advice"),
    [
        ({"repeat": 3}, "Did you mean 'guide.repeat'"),
        ({"echo": 3}, "Did you mean 'guide.echo'"),
        ({"stop": 3}, "Did you mean 'guide.stop'"),
        ({"dropout": True}, "a setting of --objective wellspoken"),
        ({"strength": 0.5}, "a setting of --objective wellspoken"),
        ({"weight_decy": 0}, "Did you mean 'weight_decay'"),
        ({"guide": {"wieght": 0}}, "Did you mean 'settings.guide.weight'"),
    ],
)
def test_a_setting_that_the_objective_lacks_is_refused_and_never_changes_it(assigned, advice):
    with pytest.raises(InputError, match=advice):
        make_config(None, with_assignments(None, {"model": "m"}, assigned))


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"epoch": 2}, "Did you mean 'epochs'"),
        ({"replyas": "Agent"}, "Did you mean 'reply_as'"),
        ({"rounds": 2}, "Put it under `settings`"),
        ({"redact": "never"}, "redact cannot be 'never'"),
        ({"pause": 0}, "The pause is 0"),
    ],
)
def test_a_wrong_argument_gets_advice(options, advice, tmp_path):
    with pytest.raises(InputError, match=advice):
        wellspoken.train([], "m", tmp_path, **options)


def test_a_resumed_run_needs_only_its_data_again(toy_files, tmp_path):
    run = toy_files.train(tmp_path / "run", objective="mle", max_steps=1, lora=True, seed=3)
    assert wellspoken.train(toy_files.data, out=run, resume=True) == run
    with pytest.raises(InputError, match="seed was 3 and is now 4"):
        wellspoken.train(toy_files.data, out=run, resume=True, seed=4)
