from dataclasses import replace
from math import tanh

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from wellspoken.errors import InputError
from wellspoken.judges import local, pmi
from wellspoken.judges.base import outcome
from wellspoken.judges.cache import sample_chats
from wellspoken.judges.local import LocalJudge
from wellspoken.judges.spelling import standard_spelling


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def full_judge(toy_files):
    """Makes a judge with the real encoder and a tiny language model."""

    def make(chats=()):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("WELLSPOKEN_JUDGE", "full")
            return LocalJudge(chats)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "LANGUAGE_MODEL", toy_files.model("llama"))
        patch.setattr(pmi, "scores_in_int8", lambda model: False)
        yield make


@pytest.fixture(scope="module")
def unlearnt(full_judge):
    return full_judge()


def test_pmi_is_the_gain_in_likelihood_without_copied_pairs(unlearnt, toy_files, reply):
    folder = toy_files.model("llama")
    model = AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def ids(text):
        return tokenizer.encode(text, add_special_tokens=False)

    def log_probs(prompt, said):
        logits = model(torch.tensor([prompt + said])).logits[0, len(prompt) - 1 : -1]
        return logits.log_softmax(-1)[range(len(said)), said].tolist()

    prompt, bare = ids("Dialogue:\nA: Any news of the owl?\nB:"), ids("Dialogue:\nB:")
    said = ids(" News of the owl is fine.")
    gains = np.subtract(log_probs(prompt, said), log_probs(bare, said))
    read = [prompt[i : i + 2] for i in range(len(prompt))]
    copied = [i for i in range(1, len(said)) if said[i - 1 : i + 1] in read and gains[i] > 0]
    assert copied
    gains[copied] = 0

    (reading,) = unlearnt.read([reply("news of the owl is fine", "U: any news of the owl ?")])
    expected = tanh(gains.sum() / len(said) ** 0.5 / 5) - 0.25
    assert reading.signals.expected == pytest.approx(expected, abs=1e-5)


def test_it_learns_what_is_usual_and_names_a_reply_that_ignores(full_judge, shop, reply):
    judge = full_judge(shop)
    lines = *shop[0].turns[:-2], "U: Thank you, that is all."
    usual, other = judge.read([reply("Have a nice day.", *lines), reply("Name and email?", *lines)])
    assert judge.basis == "The judge learnt from 40 conversations."
    assert usual.signals.agreed > other.signals.agreed
    assert usual.faults == ()
    assert other.faults == (("ignores", "Name and email?"),)
    assert outcome(other.assessment().quality, usual.assessment().quality) == 1


def test_a_reply_agrees_with_peoples_at_its_own_turn_and_is_not_new_twice(full_judge, shop, reply):
    judge, (*asked, answer) = full_judge(shop), shop[0].turns[:3]
    later = *shop[0].turns[:-2], "U: Thank you, that is all."
    first, again = judge.read([reply(answer.content, *asked), reply(answer.content, *later)])
    assert first.signals.agreed > again.signals.agreed
    assert (first.signals.new, again.signals.new) == (0, pytest.approx(-0.4, abs=1e-3))


def test_a_reply_is_judged_without_its_reference_or_neighbours(
    full_judge, unlearnt, shop, reply, cache
):
    one = reply("The owl hoots all night.", "U: How is the owl?")
    others = [reply("", "U: Hi"), reply("Fine. " * 300, "U: " + "How is it? " * 300), reply("?")]
    together = unlearnt.assess([*others, one])
    with_new_cache = full_judge(shop[:1])
    (alone,) = with_new_cache.assess([replace(one, reference="The owl hoots all night.")])
    assert together[-1].quality == pytest.approx(alone.quality, abs=2e-4)
    assert all(0 <= each.quality <= 1 for each in together)
    assert "1 conversation, too few" in with_new_cache.basis


def test_without_conversations_it_says_that_it_is_weaker(unlearnt):
    assert "no conversations, so it is weaker" in unlearnt.basis


def test_without_its_models_it_goes_on_with_the_rules(monkeypatch, tmp_path, capsys, faults_of):
    monkeypatch.setenv("WELLSPOKEN_JUDGE", "full")
    monkeypatch.setattr(local, "LANGUAGE_MODEL", str(tmp_path))
    judge = LocalJudge()
    assert faults_of(judge, "invented", "That is $5.", "U: Hi") == ["$5"]
    assert "goes on with its rules alone" in capsys.readouterr().err
    assert "could not be loaded" in judge.basis


def test_a_misspelt_mode_is_reported(monkeypatch):
    monkeypatch.setenv("WELLSPOKEN_JUDGE", "rule")
    with pytest.raises(InputError, match="Did you mean 'rules'"):
        LocalJudge()


@pytest.mark.parametrize(
    ("first", "second", "choice"), [(0.5, 0.6, 1), (0.6, 0.5, -1), (0.5, 0.53, 0), (0, 0.02, 1)]
)
def test_close_qualities_tie_but_anything_beats_nothing(first, second, choice):
    assert outcome(first, second) == choice


def test_each_kind_of_fault_lowers_quality_once(reply):
    texts = ["Sure.", "Sure, $5.", "Sure, $5 or $6."]
    qualities = [each.quality for each in LocalJudge().assess([reply(t, "U: Hi") for t in texts])]
    assert qualities == [0.5, 0.3, 0.3]


def test_learning_is_kept_without_personal_details_and_mended_if_broken(cache, shop, faults_of):
    LocalJudge(shop)
    files = sorted((cache / "judge").iterdir(), key=lambda each: each.stat().st_size)
    assert not any(b"buyer7" in each.read_bytes() for each in files)
    file = files[-1]
    written = file.stat().st_mtime_ns
    assert faults_of(LocalJudge(shop), "leaked", "buyer7@mail.com", "U: Hi") != []
    assert file.stat().st_mtime_ns == written
    file.write_bytes(b"broken")
    assert faults_of(LocalJudge(shop), "leaked", "buyer7@mail.com", "U: Hi") != []
    assert faults_of(LocalJudge(shop[:7]), "leaked", "buyer7@mail.com", "U: Hi") == []


def test_a_cache_that_cannot_be_written_costs_only_a_note(cache, shop, capsys):
    cache.write_text("a file, not a folder")
    assert "40 conversations" in LocalJudge(shop).basis
    assert "WELLSPOKEN_CACHE" in capsys.readouterr().err


def test_an_endless_conversation_is_sampled_in_pieces(chat):
    endless = chat(*["U: Hello", "A: Hi"] * 5000)
    # A short message counts as 8 words, and a piece has 200 messages.
    assert [len(each.turns) for each in sample_chats([endless], 3200)] == [200, 200]


@pytest.mark.slow
def test_the_selector_prefers_the_reply_of_this_turn_with_this_chats_number(
    full_judge, chat, reply
):
    def lines(number):
        return [
            f"U: My order {number} is late.",
            f"A: I am looking for order {number}.",
            "U: Fine.",
            "A: Is there anything else?",
        ]

    judge = full_judge([chat(*lines(number)) for number in range(1000, 9000, 97)])
    asked, *said = lines(4321)
    rivals = [said[0][3:], said[0][3:].replace("4321", "8765"), said[2][3:], asked[3:]]
    right, *wrong = (each.signals.usual for each in judge.read([reply(t, asked) for t in rivals]))
    assert right > max(wrong) and right > 0


# Model-written: when the shop opens, and how to get a new password.
FOREIGN = {
    "German": [
        ("Wann öffnet der Laden am Morgen?", "Der Laden öffnet jeden Morgen sehr früh."),
        ("Ich habe mein Passwort vergessen.", "Sie können das Passwort im Konto zurücksetzen."),
    ],
    "Russian": [
        ("Когда утром открывается магазин?", "Магазин открывается каждое утро очень рано."),
        ("Я забыл свой пароль.", "Пароль можно сбросить в настройках профиля."),
    ],
    "Chinese": [
        ("商店早上几点开门？", "商店每天一大早就开门。"),
        ("我忘记密码了。", "您可以在账户里重置密码。"),
    ],
}


@pytest.mark.parametrize("language", FOREIGN)
def test_another_language_gets_its_encoder_and_says_what_is_not_checked(unlearnt, reply, language):
    pairs = FOREIGN[language]
    right = [reply(answer, f"U: {asked}") for asked, answer in pairs]
    wrong = [reply(other[1], f"U: {own[0]}") for own, other in zip(pairs, pairs[::-1], strict=True)]

    assert unlearnt.prefer(wrong, right) == [1, 1]
    assert all({"contradicts", "ignores"} <= each.unchecked for each in unlearnt.assess(right))
    assert f"In {language} it judges" in unlearnt.basis
    assert all(each.signals.expected == 0 for each in unlearnt.read(right))


def test_spelling_is_made_standard():
    text = "i ' m sure it is n't $ 5 . do you ?\n\nok"
    assert standard_spelling(text) == "I'm sure it isn't $5. Do you? Ok."
