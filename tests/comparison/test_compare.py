"""`compare`, on replies whose merits are known."""

import json
import random

import numpy as np
import pytest
import toy

from wellspoken.comparison.highlights import extremes_first, overused_phrases, overused_replies
from wellspoken.generation.reply import Reply
from wellspoken.generation.systems import names_of
from wellspoken.generation.systems.stored import StoredReplies

WORDS = sorted({word for fact in toy.FACTS.values() for word in fact.split()})


@pytest.fixture
def replies(tmp_path):
    """Write a system's replies to sixty prompts, from a function of the prompt and the answer."""

    def write(name, answer, count=60):
        draw = random.Random(0)
        asked = [[" ".join(draw.sample(WORDS, 6)) for _ in range(2)] for _ in range(count)]
        rows = [{"context": [q], "reference": a, "reply": answer(q, a)} for q, a in asked]
        return toy.write(tmp_path / name, rows)

    return write


@pytest.fixture
def compare(wellspoken, toy_files):
    vectors = ["--vectors", toy_files.vectors, "--similarity-model", toy_files.vectors]
    return lambda *arguments: wellspoken("compare", *arguments, *vectors)


def bland(question, answer):
    return f"it is fine by the {answer.split()[0]}"


@pytest.mark.parametrize(
    ("system", "outcome", "warning"),
    [
        (lambda question, answer: answer, "better", None),
        (lambda question, answer: "it is it is fine fine", "worse", None),
        (lambda question, answer: question, "mixed", "parroting"),
        (lambda question, answer: f"{answer} {answer[::-1]} {question[::-1]}", "mixed", "length"),
        (lambda question, answer: answer[::-1], "mixed", "nonsense"),
    ],
)
def test_the_verdict_warns_of_cheap_variety(compare, replies, system, outcome, warning):
    out = compare(replies("bland", bland), replies("new", system), "--json")[1]
    verdict = json.loads(out)["verdicts"]["new"]
    assert verdict["outcome"] == outcome
    assert warning in " ".join(verdict["warnings"]) if warning else not verdict["warnings"]


def test_a_run_compared_with_itself_shows_no_difference(compare, toy_run, toy_files):
    found = json.loads(compare(toy_run, toy_run, "--data", toy_files.test, "--json")[1])
    assert found["verdicts"]["toy (2)"]["outcome"] == "same"
    gaps = found["gaps"]["toy (2)"]
    assert "dist_2" in gaps and not any(any(gap["difference"].values()) for gap in gaps.values())


def test_evaluate_and_compare_give_one_result_where_conversations_repeat(toy_run, toy_files):
    from wellspoken import compare, evaluate

    vectors = dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))
    alone = evaluate(toy_run, toy_files.test, **vectors)
    beside = compare([toy_run, toy_run], toy_files.test, **vectors)
    assert not beside["unseen_only"]
    assert beside["scores"]["toy"] == {key: alone[key] for key in beside["scores"]["toy"]}


def test_systems_that_answer_other_prompts_are_refused(compare, replies, toy_files, toy_run):
    whole, short = replies("whole", bland), replies("short", bland, 20)
    for arguments, message in [
        ([whole], "two systems or more"),
        ([whole, short], "add --limit 20"),
        ([short, whole], "add --limit 20"),
        ([whole, toy_run], "Add --data"),
        ([whole, toy_run, "--data", toy_files.test, "--limit", 5], "answers another prompt"),
        ([whole, whole, "-o", whole], "is the file being read"),
    ]:
        code, out, err = compare(*arguments)
        assert (code, out) == (2, "") and message in err
    assert compare(whole, short, "--limit", 20)[0] == 0


def test_markup_stays_text_in_the_report_and_the_terminal(compare, browser, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    rows = [{"context": [toy.MARKUP] * 2, "reference": "the cat", "reply": toy.MARKUP}] * 3
    name = "<i>[bold]$x$\x1b[2J"
    files = [toy.write(tmp_path / each, rows) for each in ("plain", name)]

    code, out, _ = compare(*files, "-o", tmp_path / "report.html")

    assert code == 0 and "<i>[bold]$x$\\x1b[2J" in out and "\x1b" not in out
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h1").text_content() == f"{name} against plain"
    assert set(page.locator("article .said").all_text_contents()) == {toy.MARKUP, "the cat"}
    assert page.locator("i, b, script, img:not([src^='data:'])").count() == 0
    assert [url for url in asked if not url.startswith("data:")] == [page.url]


def test_the_report_draws_training_and_fits_a_phone(compare, browser, toy_files, toy_run, tmp_path):
    paper = toy_files.train(tmp_path / "paper", objective="attribute", max_steps=10)
    assert compare(paper, toy_run, "--data", toy_files.test, "-o", tmp_path / "r.html")[0] == 0
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((tmp_path / "r.html").as_uri())
    captions = page.locator("figcaption").all_text_contents()
    assert {"Specificity", "paper: router shares", "toy: wellspoken"} <= set(captions)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_overuse_is_measured_against_people():
    said = ["I don't know!", "i don't know", "Thank you.", "Thank you.", "I don't know why"]
    human = ["a", "I don't know", "Thank you", "thank you", "b"]
    replies = [Reply((), *each) for each in zip(human, said, strict=True)]
    assert overused_replies(replies) == [("i don't know", 0.4, 0.2)]
    assert overused_phrases(replies) == [("i don't know", 0.6, 0.2)]


def test_the_largest_gains_and_losses_come_first():
    assert extremes_first(np.array([0, 0.1, -0.2, 0.5, -0.9, 0.3])) == [3, 4, 5, 2, 1, 0]


def test_names_are_short_unless_that_confuses_them(replies, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def names(*paths):
        for path in paths:
            (tmp_path / path).parent.mkdir(exist_ok=True)
            replies(path, bland)
        return names_of(list(map(StoredReplies, paths)))

    assert names("runs/a", "org/b") == ["a", "b"]
    assert names("old/run", "new/run", "new/run") == ["old/run", "new/run", "new/run (2)"]
