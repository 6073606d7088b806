"""A run with a memory, from the demo to its updates. Its tiny model drafts only nonsense."""

import io
import json
import shlex
import shutil
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toy
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from wellspoken import Decoding, InputError, ReadOptions, demo, load, sample, train, update
from wellspoken.data import Conversation, Message, Prompt, read_corpus
from wellspoken.data.characters import as_character
from wellspoken.generation.replies_file import read_replies
from wellspoken.generation.reply import Completion
from wellspoken.memory.store import Memory, id_of, read_contents
from wellspoken.replying.candidates import candidates
from wellspoken.replying.confidence import Policy, Weights
from wellspoken.replying.feedback import Draft, FeedbackStore
from wellspoken.replying.replier import Replier
from wellspoken.replying.signals import Signals
from wellspoken.replying.situation import HOLDING, Situation
from wellspoken.runs.folder import RunFolder
from wellspoken.training import defaults
from wellspoken.training.recipes import make_config
from wellspoken.training.selection import stored_selection
from wellspoken.updating import conversations_of

SUNDAY, UNKNOWN = "What time do you close on Sunday?", "Can I hire a rotavator for the weekend?"


def asking(text):
    return Prompt((Message("user", text),))


def replies(run, *questions):
    return load(run).complete(list(map(asking, questions)), Decoding(max_new_tokens=60))


@pytest.fixture(scope="module")
def shop(toy_files, tmp_path_factory):
    """The demo's run, and what the demo printed."""
    with redirect_stdout(io.StringIO()) as printed:
        run = demo(tmp_path_factory.mktemp("runs") / "a demo", str(toy_files.model("gpt2")))
    return RunFolder(run), printed.getvalue()


def test_the_demo_shows_answers_with_their_sources_and_declines_one(shop, wellspoken):
    run, printed = shop
    _, crocus, rotavator, _, compost = printed.split("Customer: ")[1:]
    assert "September" in crocus and "planting-calendar.md" in crocus and "eight pounds" in compost
    assert "Declined" in rotavator
    chat, report = (line.partition(": ")[2] for line in printed.splitlines()[-2:])
    assert "returns.md" in Path(report).read_text()
    command = shlex.split(chat)
    code, out, notes = wellspoken(*command[command.index("chat") :], stdin=f"{SUNDAY}\n")
    assert code == 0 and "four" in out and "hours.md" in notes
    assert "skipped" in stored_selection(run)["reason"] and not run.preferences.exists()
    assert "memory" in (run.model / "README.md").read_text()
    assert run.memory.stat().st_mode & 0o077 == 0


def test_generate_writes_the_three_fields_and_they_read_back(shop, wellspoken, tmp_path):
    chats = [
        {"messages": [{"role": "user", "content": q}, {"role": "assistant", "content": "Hm."}]}
        for q in (SUNDAY, UNKNOWN)
    ]
    (data := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    out = tmp_path / "replies.jsonl"
    assert wellspoken("generate", shop[0].path, data, "-o", out)[0] == 0
    known, unknown = map(json.loads, out.read_text().splitlines())
    assert known["confidence"] > 0.5 > unknown["confidence"] >= 0
    assert (known["declined"], unknown["declined"]) == (False, True) and unknown["reply"]
    assert known["sources"][0]["kind"] == "document"
    assert read_replies(out)[0].sources[0].name == known["sources"][0]["name"]


def test_a_draft_is_chosen_only_if_it_keeps_to_its_source_and_claims_no_action(shop):
    chooser = Replier(shop[0].path, "float32").chooser

    def on_offer(question, draft):
        situation = Situation(chooser.memory, asking(question))
        ranked = chooser.ranked(situation, [Completion(Message("assistant", draft))])
        return chooser.first_safe(situation, [e for e in ranked if e.candidate.text == draft])

    assert on_offer(SUNDAY, "On Sundays we close at four.").candidate.source.kind == "document"
    assert not on_offer(SUNDAY, "On Sundays we close at five.")
    assert not on_offer("What time do you close on Saturday?", "On Sundays we close at four.")
    # Also where the question leads to other passages.
    assert on_offer("My tulips are lovely.", "We deliver within fifteen miles.")
    assert not on_offer("My tulips are lovely.", "We deliver within fifty miles.")
    assert on_offer("I want my money back.", "Could you bring the receipt?")
    assert not on_offer("I want my money back.", "I have refunded your order.")


def test_training_never_recalls_the_conversations_own_replies(shop):
    memory, chat = Memory.open(shop[0].memory), shop[0].own_conversations()[0]
    messages = chat.pairs()[0].context
    assert memory.replies.recall(messages).replies[0].conversation == id_of(chat)
    others = memory.replies.recall(messages, without=id_of(chat)).replies
    assert id_of(chat) not in {each.conversation for each in others}


def test_update_changes_facts_takes_corrections_and_forgets(shop, wellspoken, tmp_path):
    old, documents = shop[0], shutil.copytree(sample.DOCUMENTS, tmp_path / "documents")
    hours = documents / "hours.md"
    hours.write_text(hours.read_text().replace("close at four", "close at three"))
    store = FeedbackStore(tmp_path / "feedback.sqlite", ReadOptions(redact=False))
    sure = Completion(Message("assistant", "No."), confidence=0.9)
    store.add([Draft(str(n), asking(UNKNOWN), sure) for n in range(2)])
    store.mark("0", sent=(correction := "Yes, rotavators are for hire at the tool counter."))
    store.mark("1", "discard")
    store.add([Draft("2", asking(told := "My parcel came on Tuesday."), sure)])
    store.mark("2", sent="Which rose was it?")
    gone = next(c for c in old.own_conversations() if "nitrogen" in c.turns[1].content)

    new, changes = RunFolder(tmp_path / "new"), ("--documents", documents, "--forget", id_of(gone))
    code, _, notes = wellspoken("update", old.path, store.path, *changes, "--out", new.path)
    assert code == 0 and f"The weights trained on {id_of(gone)}" in notes
    sunday, corrected = replies(new.path, SUNDAY, UNKNOWN)
    assert "three" in sunday.text and "four" not in sunday.text
    assert (corrected.text, corrected.declined) == (correction, False)
    answers = Situation(Memory.open(new.memory), asking(told)).answers
    assert all(each.source.kind == "document" for each in answers)  # It was no question.
    assert Policy.read(new.policy).confidence(2) < Policy.read(old.policy).confidence(2)
    for run, has_it in ((old, True), (new, False)):
        files = (file for file in run.path.rglob("*") if file.is_file())
        assert any(gone.turns[1].content.encode() in file.read_bytes() for file in files) == has_it
    weights = (run.model / "model.safetensors" for run in (old, new))
    assert len({file.read_bytes() for file in weights}) == 1

    again = RunFolder(update(new.path, store.path, out=tmp_path / "again"))
    assert Policy.read(again.policy) == Policy.read(new.policy)
    assert read_contents(again.memory) == read_contents(new.memory)


def test_retraining_mixes_old_and_new_chats_and_compares_on_unseen_ones(
    toy_files, tmp_path, wellspoken
):
    chats = read_corpus(toy_files.test).conversations
    old = train(chats[:6], toy_files.model("llama"), tmp_path / "old", objective="mle", max_steps=2)
    with pytest.raises(InputError, match="has no memory to change"):
        update(old, chats[6:11], out=tmp_path / "new")
    (data := tmp_path / "new.jsonl").write_text(
        "\n".join(
            json.dumps(each.as_record()) for each in read_corpus(sample.TEST).conversations[:5]
        )
    )
    code, _, notes = wellspoken("update", old, data, "--retrain", "--out", tmp_path / "new")
    assert code == 0 and "On 1 new conversation" in notes and "no reason to use" in notes
    assert len(RunFolder(tmp_path / "new").own_conversations()) == 5 + 4 - 1  # One validates.


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "Nothing would change"), ({"forget": "nobody"}, "no conversation with the id nobody")],
)
def test_an_update_that_would_do_nothing_is_refused(shop, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        update(shop[0].path, out=tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_a_newer_or_damaged_memory_is_named(shop, tmp_path):
    folder = shutil.copytree(shop[0].memory, tmp_path / "memory")
    (folder / "index.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match="is damaged"):
        Memory.open(folder)
    (folder / "contents.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer"):
        Memory.open(folder)


def test_feedback_on_one_conversation_becomes_one_conversation(tmp_path):
    store = FeedbackStore(tmp_path / "feedback.sqlite", ReadOptions(redact=False))
    turns = tuple(Message(("user", "assistant")[n % 2], f"turn {n}") for n in range(6))
    draft = Completion(Message("assistant", "?"))
    store.add([Draft(str(n), Prompt(turns[:n]), draft) for n in (1, 5)])
    for n in (1, 5):
        store.mark(str(n), sent=f"turn {n}")
    unvouched = (*turns[:2], *(replace(each, context_only=True) for each in turns[2:5]), turns[5])
    (chat,) = conversations_of(store.read())
    assert chat.turns[1:] == unvouched[1:]
    assert [pair.reply for pair in chat.pairs()] == ["turn 1", "turn 5"]


def test_who_gets_a_memory(monkeypatch):
    monkeypatch.setenv("WELLSPOKEN_JUDGE", "full")
    desk = read_corpus(sample.TRAIN).conversations
    small_talk = [Conversation(each.turns, both_sides=True) for each in desk]

    def decided(chats, has_documents=False, **options):
        config = make_config(None, {"model": "any", **options})
        config = defaults.with_memory_decided(config, chats, has_documents)
        return config.memory, config.threshold

    assert decided(desk) == (True, 0.5)
    assert decided(small_talk, has_documents=True) == (True, 0)
    assert decided(small_talk) == decided(desk, settings={"rounds": 2}) == (False, None)
    with pytest.raises(InputError, match="the mle objective has none"):
        decided(desk, has_documents=True, objective="mle")


def test_a_character_recalls_only_their_own_lines_and_never_declines(toy_files, tmp_path):
    data, cast = toy.catchphrases(8), ReadOptions(reply_as=list(toy.VOICES))
    model, options = str(toy_files.model("gpt2")), {"valid": data, "max_steps": 1}
    run = train(
        data, model, tmp_path / "run", documents=sample.DOCUMENTS, read_options=cast, **options
    )
    memory = Memory.open(RunFolder(run).memory)
    for name, (word, *_) in toy.VOICES.items():
        messages = as_character(name.upper(), asking("we go").messages)
        assert {each.text for each in memory.replies.recall(messages).replies} == {word}
        (reply,) = load(run).complete([Prompt(as_character(name, messages[1:]))], Decoding())
        assert (reply.message.content, reply.declined) == (word, False)


def test_calibration_on_many_replies_is_logistic_regression():
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 2, 20_000)
    sent = random.random(len(log_odds)) < expit(0.5 * log_odds - 1)
    policy, fitted = Policy().calibrated(log_odds, sent), LogisticRegression(C=1e9)
    fitted.fit(log_odds[:, None], sent)
    assert [policy.slope, policy.offset] == pytest.approx(
        [*fitted.coef_[0], *fitted.intercept_], abs=0.01
    )
    assert policy.promised == pytest.approx(sent[log_odds > 2].mean(), abs=0.02)


def test_the_shipped_weights_are_for_todays_signals():
    assert set(Weights.shipped().confidence) == {*Signals._fields, "constant"}


def test_a_turn_is_also_offered_up_to_its_first_pause_and_never_as_blanks_alone(shop):
    situation = Situation(Memory.open(shop[0].memory), asking("My parcel is late."))

    def offered(draft):
        drafts = [Completion(Message("assistant", draft))]
        return [each.text for each in candidates(situation, drafts, ()) if each.is_draft]

    for opening, rest in [
        ("Oh dear. Which parcel was it?", "Parcels can be slow."),
        ("Let me check that for you.", "Parcels can be slow."),
        ("Parcels can be slow.", "Are you still there?"),
    ]:
        assert {opening, f"{opening} {rest}"} <= set(offered(f"{opening} {rest}"))
    assert not offered("[link]")


def test_thanks_alone_do_not_ask_for_a_moment(shop):
    situation = Situation(Memory.open(shop[0].memory), asking("It is order 12."))
    lines = ["Thank you for the information.", "Please allow me a minute to check your details."]
    thanks, hold = situation.does(HOLDING, situation.vectors(lines))
    assert thanks < 0.2 and hold == 1
