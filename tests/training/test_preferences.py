"""Runs that learn from better and worse replies: their own, and people's."""

import json
import re

import pytest
import toy
from safetensors.torch import load_file
from torch.testing import assert_close

import wellspoken
from wellspoken import InputError
from wellspoken.data.preferences import read_preferences

OPENERS = ["the", "about", "any", "how"]
# Each animal is asked about in several ways, and most people do not know.
CHATS = [
    {"messages": toy.messages(f"{opener} {animal}", reply)}
    for opener in OPENERS
    for animal, told in toy.TOLD.items()
    for reply in [told] * 2 + [toy.DULL] * 4
]
PROMPTS = [f"{OPENERS[0]} {animal}" for animal in toy.TOLD]
VOTES = [
    {"prompt": prompt, "chosen": told, "rejected": toy.DULL}
    for prompt, told in zip(PROMPTS, toy.TOLD.values(), strict=True)
]
PACE = {"learning_rate": 5e-3, "batch_size": 12, "valid": CHATS}


def weights(run):
    return load_file(run / "model/model.safetensors")


def answers(run):
    return list(map(wellspoken.load(run).reply, PROMPTS))


@pytest.fixture(scope="module")
def dull(toy_files, tmp_path_factory):
    out = tmp_path_factory.mktemp("dull")
    return toy_files.train(out, "llama", CHATS, objective="mle", max_steps=150, **PACE)


@pytest.fixture
def go_on(toy_files, dull, tmp_path):
    def train(name="run", **options):
        return toy_files.train(tmp_path / name, dull, CHATS, **PACE | {"max_steps": 10} | options)

    return train


def test_the_default_drops_a_reply_that_plain_training_gives_to_everything(dull, go_on, capsys):
    assert answers(dull).count(toy.DULL) >= 2
    run = go_on(
        objective=None,
        batch_size=2,
        max_steps=40,
        learning_rate=1e-4,
        settings={"pace": 50, "rounds": 2},
    )
    assert set(answers(run)) <= set(toy.TOLD.values())
    assert re.search(r"Kept contrast-\d at strength .*: on 12 validation", capsys.readouterr().err)
    found = read_preferences(run / "preferences/contrast-1.jsonl")
    assert {each.draft for each in found} == {toy.DULL}
    assert all(each.chosen != each.rejected for each in found)


@pytest.mark.parametrize("lora", [False, True])
def test_a_run_that_got_no_better_keeps_the_plain_weights_and_says_why(go_on, capsys, lora):
    run = go_on(objective="ranked", lora=lora, settings={"rounds": 1, "pace": 1e-6})
    assert (
        "Kept plain fine-tuning: nothing was clearly better on 12 validation"
        in capsys.readouterr().err
    )
    check = json.loads((run / "check.json").read_text())
    assert [each["objection"] for each in check["candidates"].values()] == [
        "Cannot tell. It won 0, lost 0 and tied 12"
    ] * 2
    plain = go_on("plain", objective="mle", lora=lora)
    assert_close(weights(run), weights(plain), atol=0, rtol=0)


@pytest.mark.parametrize("family", ["gpt2", "t5", "hred"])
def test_every_kind_of_model_is_checked(toy_files, tmp_path, family):
    settings = {"rounds": 1, "strengths": [1.0]}
    options = {"objective": "ranked", "max_steps": 10, "settings": settings}
    run = toy_files.train(tmp_path, family, CHATS, **PACE | options)
    assert json.loads((run / "check.json").read_text())["reason"]
    assert (run / "samples/check-contrast-1-1.jsonl").exists()


def test_votes_change_the_reply(go_on, tmp_path):
    file = toy.write(tmp_path / "pairs.jsonl", VOTES)
    run = go_on(objective="mle", preferences=file, max_steps=20)
    assert answers(run) == list(toy.TOLD.values())
    with pytest.raises(InputError, match=r"preferences was 3 pairs .* and is now 2 pairs"):
        go_on(objective="mle", preferences=VOTES[:2], max_steps=20, resume=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preference_beta": 0.5}, "applies to --preferences"),
        ({"objective": "mmi", "preferences": VOTES}, "more than its weights"),
    ],
)
def test_what_cannot_work_is_refused_before_training(go_on, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        go_on(**{"objective": "ranked"} | options)
    assert not (tmp_path / "run").exists()
