"""One model that plays several characters."""

import json

import pytest
import toy

import wellspoken as api
from wellspoken.data import Message, ReadOptions, read_corpus
from wellspoken.runs.folder import RunFolder
from wellspoken.training.data import TrainingData
from wellspoken.training.default.voice import VoiceSettings
from wellspoken.training.pipeline import prepare_run
from wellspoken.training.recipes import make_config

CAST = api.ReadOptions(reply_as=list(toy.VOICES))


def test_the_system_text_chooses_the_character(wellspoken, cast_run):
    model = api.load(cast_run)
    assert sorted(model.cast) == ["Ada", "Bo", "Cy"]
    for name, (word, *_) in toy.VOICES.items():
        asked = [{"role": "system", "content": f"Be brief.\n\nYou are {name}."}]
        assert model.reply([*asked, {"role": "user", "content": "we go"}]) == word
        assert (
            wellspoken("chat", cast_run, "--character", name.lower(), stdin="we go")[1]
            == f"{word}\n"
        )
    assert "--character chooses among" in wellspoken("chat", cast_run)[2]
    assert "Did you mean 'Ada'?" in wellspoken("chat", cast_run, "--character", "Adda")[2]
    assert "\nYou are Bo.\n" in (cast_run / "model/README.md").read_text()


@pytest.mark.parametrize("speakers", [["Bo"], ["Bo", "Cy"]])
def test_test_data_asks_for_whoever_replied_there(cast_run, speakers):
    options = api.ReadOptions(reply_as=speakers)
    for reply in api.generate(cast_run, toy.catchphrases(2), read_options=options):
        name = next(name for name, words in toy.VOICES.items() if words[0] == reply.reference)
        assert reply.messages[0] == Message("system", f"Be brief.\n\nYou are {name}.")
        assert reply.reply == reply.reference


def test_each_reply_is_scored_as_its_own_speakers(cast_run, toy_personas, toy_files):
    vectors = dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))
    options = {"persona": toy_personas, "read_options": CAST} | vectors
    assert api.evaluate(cast_run, toy.catchphrases(3), **options)["in_character"] == 100


def test_a_voice_is_learnt_toward_the_tokens_that_suggest_each_character(
    toy_files, toy_personas, tmp_path
):
    options = {"model": toy_files.model("llama"), "persona": str(toy_personas)}
    recipe = make_config(None, options | {"vectors": str(toy_files.vectors)})
    chats = read_corpus(toy.script(4), CAST).conversations
    run = prepare_run(
        recipe, RunFolder(tmp_path), TrainingData(chats, chats, (), ReadOptions(), {})
    )
    stage, renderer = VoiceSettings(prompts=5).stage(), run.factory.renderer
    examples = stage.examples(run.data.train, 0)
    cast, tilts = run.data.character.cast, run.learner(stage, run.setup()).objective.tilts

    assert len(examples) == 5
    for row in (examples[0], *examples[0].rivals):
        assert f"You are {cast[row.spans[0].character]}." in renderer.tokenizer.decode(row.tokens)
    assert examples[0].size == sum(len(row.tokens) for row in (examples[0], *examples[0].rivals))
    (z,) = renderer.tokenizer.encode("z", add_special_tokens=False)  # Only Bo says "pizza".
    assert tilts.shape[0] == 3 and tilts[:, renderer.stop_token].tolist() == [0, 0, 0]
    assert cast[tilts[:, z].argmax()] == "Bo"


def test_the_default_checks_each_strength_of_the_voice_against_the_script(
    toy_files, toy_personas, tmp_path
):
    options = {"objective": None, "persona": toy_personas, "read_options": CAST, "max_steps": 3}
    run = toy_files.train(tmp_path / "run", data=toy.script(4), **options)
    candidates = json.loads((run / "check.json").read_text())["candidates"]
    assert {f"voice at strength {each}" for each in (0.4, 0.6, 0.8, 1)} <= candidates.keys()
    assert all(isinstance(each["in_character"], float) for each in candidates.values())
    assert "eval_kl" in (run / "logs/voice.jsonl").read_text()
    with pytest.raises(api.InputError, match="For a cast"):
        toy_files.train(
            tmp_path / "margins", data=toy.script(4), **options | {"objective": "wellspoken"}
        )
