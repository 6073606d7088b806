"""What a release stored, and programs written for it, keep working. See `make_artefacts.py`."""

import json
import shutil
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest
import questions
from safetensors.torch import load_file
from torch.testing import assert_close

import wellspoken
from wellspoken.metrics.attributes.bins import ATTRIBUTES
from wellspoken.migrations.recipes import migrated_recipe
from wellspoken.runs.folder import RunFolder
from wellspoken.training.objectives import OBJECTIVES
from wellspoken.training.recipes import make_config

# CHANGELOG.md has the upgrade step for each.
REMOVED = {"--rerank", "--teacher", "rerank"}


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def release(request, made_once, tmp_path, monkeypatch):
    """Work in a fresh copy of what a release made."""

    def unpack(folder):
        with tarfile.open(request.param) as archive:
            archive.extractall(folder, filter="data")
        return folder

    name = request.param.name.removesuffix(".tar.xz")
    shutil.copytree(made_once(name, unpack), tmp_path, dirs_exist_ok=True)
    questions.relocate(tmp_path, "{ROOT}", str(tmp_path.resolve()))
    monkeypatch.chdir(tmp_path)
    return name


@pytest.fixture
def plug_in(release, monkeypatch):
    """The example of that release's guide to extending."""
    monkeypatch.syspath_prepend(Path.cwd())
    __import__("shop_style")
    yield
    del sys.modules["shop_style"], OBJECTIVES["smoothed"], ATTRIBUTES["brevity"]


def stored(name):
    return json.loads(Path(f"{name}.json").read_text())


def assert_keeps(now, then, place="answers"):
    """All that was there is unchanged. New keys may have come."""
    if isinstance(then, dict):
        for key in then:
            assert_keeps(now[key], then[key], f"{place}/{key}")
    else:
        assert now == (pytest.approx(then, abs=1e-4) if isinstance(then, float) else then), place


def test_runs_replies_personas_and_votes_give_the_same_answers(plug_in):
    then = stored("answers")
    del then["decodings"]["reranked"]  # See CHANGELOG.md.
    assert_keeps(json.loads(json.dumps(questions.answers())), then)


def test_a_persona_model_still_enrolls_and_stays_in_its_format(release):
    version = stored("personas/persona")["format_version"]
    wellspoken.load_personas("personas").enroll("Pirate", ["arr matey", "arr plunder"])
    found = wellspoken.load_personas("personas").identify(["arr matey plunder"])
    assert found["answer"] == "Pirate"
    assert stored("personas/persona")["format_version"] == version


def test_every_command_flag_and_exported_name_is_still_there(release):
    then, now = stored("interface"), questions.interface()
    for command, options in then["commands"].items():
        assert set(options) - REMOVED <= set(now["commands"][command]), command
        arguments = [
            [o for o in each if o[0] != "-"] for each in (options, now["commands"][command])
        ]
        assert arguments[0] == arguments[1], command
    for name, parameters in then["names"].items():
        if name == "Stage":  # Its later options are given by name, and some are gone.
            parameters = parameters[:5]
        parameters = [
            each for each in parameters if each[0] not in REMOVED and "VAR" not in each[1]
        ]
        by_place = [each for each in parameters if each[1] == "POSITIONAL_OR_KEYWORD"]
        by_place = [["metrics" if each == "tallies" else each, kind] for each, kind in by_place]
        assert now["names"][name][: len(by_place)] == by_place, name
        assert all(each in now["names"][name] for each in parameters if each[0] != "tallies"), name


def test_every_recipe_reads_with_the_values_that_it_had(release):
    for run in questions.RUNS.keys() - {"plug-in"}:
        recipe = make_config(RunFolder(run).recipe, {}).model_dump()
        assert_keeps(recipe, migrated_recipe(tomllib.loads(RunFolder(run).recipe.read_text())))
    shipped = list(Path("recipes").rglob("*.toml"))
    assert shipped and all(make_config(file, {"model": "transformer"}) for file in shipped)


def test_its_attribute_run_resumes_with_the_settings_that_it_began_with(release):
    options = questions.RUNS["attribute"]
    recipe = make_config(None, {"model": "m"} | options, RunFolder("attribute").stored_recipe())
    first = release == "0980e0f"
    assert recipe.settings["indicators_read"] == ("context" if first else "last_turn")
    assert recipe.settings["contrast_weight"] == (1 if first else 7)
    assert questions.train("attribute", options) == Path("attribute")
    changed = options["settings"] | {"kl_trains": "model"}
    with pytest.raises(wellspoken.InputError, match=r"kl_trains was .* and is now model"):
        questions.train("attribute", options | {"settings": changed})


def test_its_plug_in_trains_to_the_same_weights(plug_in):
    again = questions.train("again", questions.RUNS["plug-in"])
    weights = (load_file(Path(run, "model/model.safetensors")) for run in (again, "plug-in"))
    assert_close(*weights, atol=2e-2, rtol=0)  # Another processor rounds differently.


@pytest.mark.parametrize("run", questions.CHECKPOINTS)
def test_its_checkpoint_resumes_to_the_weights_that_it_would_have_reached(release, run, capsys):
    if release == "0980e0f" and run not in ("stopped", "stopped-backward"):
        pytest.skip("not among what that release could finish")
    resumed = questions.train(run, questions.CHECKPOINTS[run])
    assert "Resuming" in capsys.readouterr().err
    weights = load_file(resumed / "model/model.safetensors")
    assert_close(weights, load_file(f"{run}.safetensors"), atol=1e-3, rtol=0)


def test_a_checkpoint_whose_tool_turns_were_skipped_is_refused_with_the_reason(release):
    if release != "0980e0f":
        pytest.skip("that release kept them")
    with pytest.raises(wellspoken.InputError, match="rendering has been corrected"):
        questions.train("stopped-tools", questions.CHECKPOINTS["stopped-tools"])


def test_its_replies_file_of_chats_with_tool_calls_still_lines_up_with_them(release):
    found = wellspoken.compare(
        ["tool-replies.jsonl", "default"], "tools.jsonl", **questions.VECTORS
    )
    lines = len(Path("tool-replies.jsonl").read_text().splitlines())
    assert [scores["replies"] for scores in found["scores"].values()] == [lines, lines]


def test_its_run_that_went_on_from_another_remembers_both(release):
    first, second = (RunFolder(run).training_conversations() for run in ("default", "continued"))
    assert second[: len(first)] == first and any(t.tool_calls for c in second for t in c.turns)


def test_a_recipe_of_the_first_default_still_means_the_margins(tmp_path):
    (file := tmp_path / "recipe.toml").write_text('model = "m"\n[settings]\nstrength = 0.5\n')
    assert make_config(file, {}).objective == "wellspoken"
    file.write_text('model = "m"\n[settings.weights]\nspecificity = 5\n')
    assert make_config(file, {"objective": "attribute"}).settings["weights"]["specificity"] == 5


def test_a_recipe_with_a_teacher_opens_and_says_that_it_goes_without(tmp_path, capsys):
    (file := tmp_path / "recipe.toml").write_text('model = "m"\n[settings]\nteacher = "big"\n')
    assert make_config(file, {}).objective == "ranked"
    assert "goes without them" in capsys.readouterr().err
