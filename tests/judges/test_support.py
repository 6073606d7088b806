from dataclasses import replace
from importlib.resources import files

import pytest
import torch

from wellspoken.data import read_corpus
from wellspoken.judges.base import Fault
from wellspoken.judges.support import Checked, Support, check

POLICY = "Returns are accepted within 30 days. Gift cards cannot be refunded. Boots ship free."
ASKED = "U: Can I send it back?"


@pytest.fixture(scope="module")
def support():
    return Support((), "en", use_models=True)


@pytest.mark.parametrize("source", ["knowledge", "S", "T"])
@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("Returns are accepted for 30 days.", "Returns are accepted for 60 days."),
        ("A gift card cannot be refunded.", "A gift card can be refunded."),
    ],
)
def test_a_reply_that_contradicts_its_source_is_quoted(support, reply, source, true, false):
    lines = [ASKED] if source == "knowledge" else [f"{source}: {POLICY}", ASKED]
    knowledge = ("The shop is in Leeds. " * 500, POLICY) if source == "knowledge" else ()
    replies = [reply(f"Thanks for asking! {text}", *lines) for text in (true, false)]
    right, wrong = support.check([replace(each, knowledge=knowledge) for each in replies])
    assert right.faults == ()
    assert wrong.faults == (Fault("contradicts", false),)
    assert wrong.score < 0.5 < right.score


def test_to_correct_the_customer_contradicts_nothing(support, reply):
    said = reply("Your account was not hacked.", "U: My account was hacked.")
    assert support.check([said])[0].faults == ()


def test_a_question_is_no_source_and_an_answer_is(support, reply):
    text = "The laces are brown."
    asked, told = (reply(text, line) for line in ("U: Are the laces brown?", f"U: {text}"))
    assert [round(each.score) for each in support.check([asked, told])] == [0, 1]


@pytest.mark.parametrize(
    "text",
    ["", "Sure, one moment please.", "Thank you, Marcus! What is your order id?", "감사합니다."],
)
def test_politeness_and_questions_claim_nothing(support, reply, text):
    assert support.check([reply(text, f"S: {POLICY}", ASKED)]) == [Checked(1.0)]


def test_small_talk_needs_no_source(chat, reply):
    support = Support([chat("U: What is new?", "A: Not much.", both_sides=True)], "en", False)
    assert support.check([reply("I flew to Oslo in May.", "U: What is new?")]) == [Checked(1.0)]


def test_advice_that_people_gave_otherwise_is_invented(reply):
    chats = read_corpus(files("wellspoken") / "sample" / "train.jsonl").conversations
    own = "Plant crocuses in September or October, eight centimetres deep, in clusters of ten."
    texts = ["Plant crocus bulbs in April, after the last frost.", own]
    replies = [reply(text, "U: When do I plant crocus bulbs?") for text in texts]
    wrong, right = Support(chats, "en", use_models=False).check(replies)
    assert (wrong.faults, right.faults) == ((Fault("invented", "April"),), ())


@pytest.mark.parametrize(
    ("language", "source", "true", "false"),
    [
        ("pt", "O frete custa R$ 15,00.", "O frete custa R$ 15.", "O frete custa R$ 50."),
        ("ko", "배송비는 3,000원입니다.", "배송비가 3000원이에요.", "배송비가 5000원이에요."),
        ("zh", "这家酒店的价格是300元。", "酒店价格是300元。", "酒店价格是500元。"),
        (
            "de",
            "Der Versand kostet 5 €.",
            "Der Versand kostet Sie 5 Euro.",
            "Der Versand kostet 9 €.",
        ),
    ],
)
def test_other_languages_go_by_words_and_details(reply, language, source, true, false):
    support = Support((), language, use_models=True)
    right, wrong = support.check([reply(text, f"S: {source}", "U: ?") for text in (true, false)])
    assert not support.checks_contradiction
    assert right.score > wrong.score + 0.15
    assert right.score > 0.5


def test_a_missing_model_is_noted_once(monkeypatch, tmp_path, capsys, reply):
    monkeypatch.setattr(check, "ENTAILMENT_MODEL", str(tmp_path))
    support = Support((), "en", use_models=True)
    assert not support.checks_contradiction
    assert support.check([reply("Boots ship free.", f"S: {POLICY}", ASKED)])[0].score == 1
    assert capsys.readouterr().err.count("cannot load") == 1


def test_a_callers_autocast_changes_nothing(monkeypatch, tmp_path, reply):
    def scores(folder, enabled):
        monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / folder))
        with torch.autocast("cpu", torch.float16, enabled=enabled):
            said = reply("Boots usually ship for free.", f"S: {POLICY}", ASKED)
            return Support((), "en", use_models=True).check([said])

    assert scores("plain", False) == scores("cast", True)


def test_an_agent_who_tries_their_best_is_not_making_small_talk(chat, reply):
    support = Support([chat(ASKED, "A: I will try my best.")] * 10, "en", use_models=False)
    assert support.check([reply("Gift cards last ten years.", ASKED)])[0].score < 0.2
