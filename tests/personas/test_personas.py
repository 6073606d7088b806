"""Persona models of a toy play, as users train and ask them."""

import json
import random
import shutil

import numpy as np
import pytest
import toy
from scipy.special import softmax

import wellspoken as api
from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.personas.calibration import Calibration
from wellspoken.personas.clustering import purity
from wellspoken.personas.evaluation import calibration_error

PIRATE = ["arr", "matey", "plunder"]


def lines(pet_words, count=8, seed=5):
    draw = random.Random(seed)
    return [toy.line(pet_words, draw) for _ in range(count)]


@pytest.fixture
def play(tmp_path):
    return toy.write(tmp_path / "play.jsonl", toy.script(12, seed=1))


@pytest.fixture
def own_copy(toy_personas, tmp_path):
    return shutil.copytree(toy_personas, tmp_path / "copy")


@pytest.mark.parametrize(
    "recipe",
    [
        {"word_attention": False, "snippet_attention": False, "streams": ["own"]},
        {"knowledge_store": True, "triplet_loss": 1},
        {"read_write_memory": True, "slots": 12},
        {"vectors": DEFAULT_VECTORS},
    ],
)
def test_each_network_learns_by_itself_and_evaluating_changes_nothing(toy_files, tmp_path, recipe):
    options = {"lexical": False, "learning_rate": 0.02, "streams": ["own"]} | recipe
    options["labels"] = tmp_path / "cast.csv"
    options["labels"].write_text("speaker,description\nAda,an owl\nBo,a dog\nCy,a cat\n")
    folder = toy.train_personas(tmp_path / "model", toy_files, toy.script(16), **options)
    personas = api.load_personas(folder)
    state = personas._model.ensemble.network.state_dict
    before = {name: weight.clone() for name, weight in state().items()}

    scores = personas.evaluate(toy.script(8, seed=1))

    stored = json.loads((folder / "persona.json").read_text())["recipe"]
    assert stored["encoder"] == ("pretrained" if "vectors" in recipe else "gru")
    assert scores["decisions"] == 6 and scores["accuracy"] == scores["macro_f1"] == 1
    assert all(before[name].equal(weight) for name, weight in state().items())
    (explained,) = personas.identify("Whoa, forsooth")["lines"]
    assert sorted(explained["attended_words"]) == [",", "forsooth", "whoa"]


def test_train_with_shared_labels_and_evaluate_on_new_speakers(wellspoken, toy_files, tmp_path):
    voices = {f"{name} {n}": toy.VOICES[name] for name in ("Ada", "Bo") for n in range(4)}
    table = "".join(f"{name},{name[:-2]}-like\n" for name in voices)
    (tmp_path / "cast.csv").write_text(f"speaker,label\n{table}")
    old, new = ({k: v for k, v in voices.items() if ("3" in k) == is_new} for is_new in (0, 1))
    data = toy.write(tmp_path / "old.jsonl", toy.script(10, voices=old))
    flags = ["--labels", tmp_path / "cast.csv", "--vectors", toy_files.vectors, "--epochs", 1]
    flags += ["--set", "width=8", "--set", "batch_size=4"]
    assert wellspoken("persona", "train", data, "--out", tmp_path / "m", *flags)[:2] == (0, "")
    assert {file.suffix for file in (tmp_path / "m").iterdir()} == {".json", ".safetensors"}

    test = toy.write(tmp_path / "new.jsonl", toy.script(9, voices=new))
    scores = json.loads(wellspoken("persona", "evaluate", tmp_path / "m", test, "--json")[1])
    assert (scores["accuracy"], scores["baseline_accuracy"]) == (1, 1)
    assert scores["confusion"] == [[2, 0], [0, 2]]
    assert scores["accuracy_interval"] == pytest.approx([4 / (4 + 1.96**2), 1], abs=1e-4)
    assert "TF-IDF" in wellspoken("persona", "evaluate", tmp_path / "m", test)[1]


def test_identify_ranks_labels_and_shows_the_words_that_told(wellspoken, toy_personas, play):
    typed = ["the door dude", "[bold]whoa we go\x1b[2J"]
    found = json.loads(wellspoken("persona", "identify", toy_personas, *typed, "--json")[1])
    assert next(iter(found["labels"])) == "Bo"
    assert sum(found["labels"].values()) == pytest.approx(1)
    assert sum(line["attention"] for line in found["lines"]) == pytest.approx(1)
    assert found["lines"][0]["telling_words"][0] == "dude"

    shown = wellspoken("persona", "identify", toy_personas, stdin="\n".join(typed))[1]
    assert "Bo" in shown and "\x1b" not in shown
    asked = ["--data", play, "--speaker", "cy", "--top", 1]
    assert "Cy" in wellspoken("persona", "identify", toy_personas, *asked)[1]


def test_calibration_recovers_true_probabilities_and_ignores_noise():
    draw = np.random.default_rng(0)
    sizes, views = draw.choice([1, 4, 16], 6000), draw.normal(size=(6000, 2, 3))
    truth = softmax(views[:, 0] * 0.5 * sizes[:, None] ** 0.5, axis=1)
    labels = (truth.cumsum(1) < draw.random((6000, 1))).sum(1)
    fitted = Calibration.fit(views, sizes, labels)
    assert np.abs(softmax(fitted.logits(views, sizes), axis=1) - truth).mean() < 0.015


def test_calibration_error_and_purity_by_hand():
    confidence, right = np.array([0.9, 1.0, 0.55, 0.55]), np.array([1, 0, 1, 1])
    assert calibration_error(confidence, right) == pytest.approx((0.45 + 0.45) / 2)
    assert purity(list("aabbb"), [0, 0, 0, 1, 1]) == 0.8


def test_an_enrolled_persona_is_known_by_words_that_training_never_saw(wellspoken, own_copy):
    weights = (own_copy / "weights.safetensors").read_bytes()
    assert wellspoken("persona", "enroll", own_copy, "Pirate", *lines(PIRATE))[0] == 0
    personas = api.load_personas(own_copy)
    found = personas.identify(lines(PIRATE, seed=6))
    assert next(iter(found["labels"])) == "Pirate"
    assert found["lines"][0]["telling_words"][0] in PIRATE
    assert next(iter(personas.identify(lines(toy.VOICES["Ada"]))["labels"])) == "Ada"
    assert (own_copy / "weights.safetensors").read_bytes() == weights


def test_no_enrolled_persona_is_ever_forgotten_or_overwritten_unasked(own_copy):
    first, second = api.load_personas(own_copy), api.load_personas(own_copy)
    names = [f"Extra {number}" for number in range(160)]  # More than the memory's 150 slots.
    for number, name in enumerate(names):
        (first, second)[number % 2].enroll(name, f"word{number} again")
    personas = api.load_personas(own_copy)
    assert personas.labels[3:] == names
    assert next(iter(personas.identify("word0 again")["labels"])) == "Extra 0"
    for name, message in [("extra 0", "--replace"), ("ada", "was trained on")]:
        with pytest.raises(api.InputError, match=message):
            personas.enroll(name, "hello")
    personas.enroll("Extra 0", "hello", replace=True)
    assert sorted(personas.labels[3:]) == sorted(names)


def test_similar_finds_who_shares_a_way_of_speaking(wellspoken, own_copy):
    api.load_personas(own_copy).enroll("Cy's twin", lines(toy.VOICES["Cy"], 16))
    found = json.loads(wellspoken("persona", "similar", own_copy, "--json")[1])
    assert next(iter(found["Cy"])) == "Cy's twin" and next(iter(found["Cy's twin"])) == "Cy"


def test_cluster_gives_purity_a_map_and_embeddings(wellspoken, toy_files, tmp_path):
    voices = dict(zip(["$\\Ada$", "Bo", "Cy"], toy.VOICES.values(), strict=True))
    play = toy.write(tmp_path / "play.jsonl", toy.script(16, voices=voices))
    folder = toy.train_personas(tmp_path / "m", toy_files, play, learning_rate=0.02)
    files = ["-o", tmp_path / "map.png", "--embeddings", tmp_path / "points.jsonl"]
    code, out, _ = wellspoken("persona", "cluster", folder, play, "--snippets", 8, *files)
    assert code == 0 and "3 clusters, with a purity of 1.000" in out
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    points = list(map(json.loads, (tmp_path / "points.jsonl").read_text().splitlines()))
    assert [len(point["embedding"]) for point in points] == [16] * 12


def test_mistakes_exit_2_with_their_cause(wellspoken, toy_personas, own_copy, play, tmp_path):
    facts = own_copy / "persona.json"
    facts.write_text(facts.read_text().replace('"format_version": 3', '"format_version": 4', 1))
    new = ["train", play, "--out", tmp_path / "new"]
    for arguments, message in [
        (["similar", own_copy], "Upgrade wellspoken"),
        (["similar", tmp_path], "holds no persona model"),
        (["similar", toy_personas, "Adda"], "Did you mean 'Ada'?"),
        (["identify", toy_personas], "no lines"),
        (["identify", toy_personas, play], "is a file"),
        (["evaluate", toy_personas, play, "--snippets", 99], "Lower --snippets"),
        (["cluster", toy_personas, play, "-o", tmp_path / "map.doc"], "End its name in .png"),
        (["train", play, "--out", own_copy], "holds other files"),
        ([*new, "--speaker", "Ada"], "takes two labels"),
        ([*new, "--set", "slot=3"], "Did you mean 'slots'?"),
        ([*new, "--split-by", "speaker"], "Too few speakers"),
    ]:
        code, out, err = wellspoken("persona", *arguments)
        assert (code, out) == (2, "") and message in err, arguments


def test_evaluate_counts_the_replies_taken_for_their_speaker(toy_personas, toy_files, tmp_path):
    said = ["whoa dude", "pizza now", "alas woe", ""]
    rows = [{"context": ["hi"], "reference": "gnarly door", "reply": reply} for reply in said]
    vectors = dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))

    def scores(**options):
        replies = toy.write(tmp_path / "replies.jsonl", rows)
        return api.evaluate(replies, train=toy.script(3), persona=toy_personas, **vectors | options)

    found = scores(read_options=api.ReadOptions(reply_as="Bo"))
    assert (found["in_character"], found["human_in_character"]) == (50, 100)
    assert scores(persona_label="Cy")["in_character"] == 25
    with pytest.raises(api.InputError, match="whose replies"):
        scores()


def test_in_character_is_a_fifth_attribute_of_the_papers_method(toy_personas, toy_files, tmp_path):
    options = {"persona": toy_personas, "read_options": api.ReadOptions(reply_as="Bo")}
    run = toy_files.train(
        tmp_path / "run", data=toy.script(12), objective="attribute", max_steps=4, **options
    )
    assert "eval_balanced_accuracy/character" in (run / "logs" / "attribute.jsonl").read_text()
    with pytest.raises(api.InputError, match="no attributes"):
        toy_files.train(tmp_path / "plain", objective="mle", **options)
