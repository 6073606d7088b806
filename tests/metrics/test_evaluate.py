import json

import pytest

from wellspoken import evaluate, sample
from wellspoken.data import write_json_lines
from wellspoken.errors import InputError
from wellspoken.generation.generate import generate
from wellspoken.generation.replies_file import read_replies
from wellspoken.generation.reply import Reply

GOOD_LINE = '{"context": ["Hi"], "reference": "Hello", "reply": "Hey"}\n'


def bare_texts(reply):
    return {"context": reply.context, "reference": reply.reference, "reply": reply.reply}


@pytest.fixture
def replies_file(tmp_path, monkeypatch, answer_sample):
    monkeypatch.chdir(tmp_path)
    replies = answer_sample(lambda exchange: "I don't know.")
    write_json_lines(map(bare_texts, replies), "[bold]replies.jsonl")
    return "[bold]replies.jsonl"


@pytest.fixture
def offline(sample_vectors):
    return "--vectors", sample_vectors, "--similarity-model", sample_vectors


def test_json_is_one_flat_object_and_equals_the_function(
    run_command, replies_file, offline, sample_vectors
):
    status, out, _ = run_command(
        "evaluate", replies_file, "--train", sample.TRAIN, "--json", *offline
    )
    scores = json.loads(out)
    assert status == 0
    assert scores == evaluate(
        replies_file, train=sample.TRAIN, vectors=sample_vectors, similarity_model=sample_vectors
    )
    promised = "bleu dist_1 dist_2 ent_1 ent_2 chrf specificity repetitiveness relatedness"
    for name in [*promised.split(), "informativeness", "length"]:
        assert isinstance(scores[name], float)
        assert isinstance(scores[f"unseen_{name}"], float)
    assert (scores["commonest"], scores["length"]) == (100, 3)
    assert scores["human_specificity"] > scores["specificity"]


def test_the_table_shows_the_humans_and_a_limit_is_announced(run_command, replies_file, offline):
    _, out, err = run_command(
        "evaluate", replies_file, "--train", sample.TRAIN, "--limit", 4, *offline
    )
    rows = [line.split() for line in out.splitlines()]
    assert ["[bold]replies.jsonl", "Human"] in rows
    assert ["Commonest", "reply", "%", "100.00", "25.00"] in rows
    assert "first 4 of 21" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["[bold]replies.jsonl"], "Add --train DATA"),
        (["[bold]replies.jsonl", sample.TRAIN], "is a file, not a run"),
        (["."], "wellspoken evaluate . DATA"),
        (["missing.jsonl", "--train", sample.TRAIN], "missing.jsonl"),
        ([sample.TEST, "--train", sample.TRAIN], "wellspoken generate"),
    ],
)
def test_mistakes_exit_2_with_a_remedy(run_command, replies_file, arguments, message):
    status, out, err = run_command("evaluate", *arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_a_run_scores_as_its_replies_file_and_knows_its_training_data(toy_files, tmp_path):
    run = toy_files.train(tmp_path / "run", objective="mle", max_steps=2, valid=toy_files.test)
    replies = generate(run, toy_files.test, limit=2)
    write_json_lines(map(bare_texts, replies), tmp_path / "replies.jsonl")
    vectors = dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))
    scores = evaluate(run, toy_files.test, limit=2, **vectors)
    assert scores == evaluate(tmp_path / "replies.jsonl", train=toy_files.data, **vectors)
    assert (scores["replies"], scores["unseen_replies"]) == (2, 0)


def test_a_model_without_training_data_has_seen_nothing(run_command, toy_files, offline):
    model = toy_files.model("llama")
    _, out, err = run_command("evaluate", model, sample.TEST, "--limit", 1, "--json", *offline)
    assert json.loads(out)["unseen_replies"] == 1
    assert "no pair counts as seen" in err


def test_a_replies_file_may_have_other_keys_one_context_text_and_windows_habits(tmp_path):
    path = tmp_path / "replies.jsonl"
    line = '{"id": 7, "context": "Hi", "reference": "Héllo", "reply": ""}'
    path.write_bytes(f"\ufeff{line}\r\n\r\n".encode())
    assert read_replies(path) == [Reply(("Hi",), "Héllo", "", conversation=0)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[1]", "expected an object"),
        ('{"context": [], "reference": "a"}', 'no "reply"'),
        ('{"context": [], "reference": "a", "reply": null}', '"reply" must be text'),
        ('{"context": [], "reference": ["a"], "reply": "b"}', '"reference" must be text'),
        ('{"context": [{}], "reference": "a", "reply": "b"}', '"context" must be a list'),
        ('{"context": [], "reference": "a", "reply": "\\ud83d"}', "half of a character"),
        ('{"context": [], "refer', "not valid JSON"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "replies.jsonl").write_text(GOOD_LINE + line)
    with pytest.raises(InputError, match=rf"replies\.jsonl, line 2.*{cause}"):
        read_replies(tmp_path / "replies.jsonl")


def test_an_empty_replies_file_is_refused(tmp_path):
    (tmp_path / "replies.jsonl").write_text("\n")
    with pytest.raises(InputError, match=r"replies\.jsonl"):
        read_replies(tmp_path / "replies.jsonl")
