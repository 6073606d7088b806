"""The chat, in a real browser."""

import re
from queue import Queue
from threading import Event

import pytest
import toy
from playwright.sync_api import expect

from wellspoken.data import Message
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.reply import Completion, Source
from wellspoken.generation.systems import System, load
from wellspoken.playground.chat import MOST_CHARACTERS, Chat, chat_page, open_chat
from wellspoken.playground.marks import Marker

SORRY = "I am so sorry about that."
SOURCE = Source("document", "<i>pets.md", toy.MARKUP)
DECLINED = {"confidence": 0.12, "declined": True, "sources": (SOURCE,)}


class Scripted(System):
    """Answers "ramble" without end until it is told to `conclude`, and all else at once."""

    def __init__(self, name):
        super().__init__(name)
        self.asked, self.ended, self.conclude = [], Queue(), Event()
        self.answer_text, self.standing = toy.exchange("cat")[1], {}

    @classmethod
    def handles(cls, location):
        return False

    def complete(self, prompts, decoding):
        return [Completion(Message("assistant", self.answer_text), False, **self.standing)]

    def complete_gradually(self, prompt, decoding):
        self.asked.append((prompt.messages, decoding))
        message = prompt.messages[-1].content
        if message == "fail":
            raise InputError("No such luck.")
        try:
            while message == "ramble" and not self.conclude.wait(0.05):
                yield Completion(Message("assistant", "on and on"))
            yield from self.complete([prompt], decoding)
        finally:
            self.ended.put(message)


@pytest.fixture(scope="module")
def marker(toy_files):
    return Marker(toy.conversations(toy_files.data), str(toy_files.vectors))


@pytest.fixture
def models():
    return [Scripted("plain"), Scripted("shop")]


@pytest.fixture
def site(serve, models, marker):
    return serve(chat_page(Chat(models, Decoding(), marker)))


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def send(tab, text):
    tab.get_by_label("Your message").fill(text)
    tab.get_by_label("Your message").press("Enter")


def newest_are(tab, state):
    expect(tab.locator(".turn").last.locator(f"[data-state={state}]")).to_have_count(2)


def ramble(tab):
    send(tab, "ramble")
    expect(tab.locator(".turn").last.locator(".reply .said")).to_have_text(["on and on"] * 2)


def work_ends(models):
    assert [model.ended.get(timeout=60) for model in models] == ["ramble"] * 2


def test_real_models_reply_side_by_side_and_each_cut_is_marked(
    serve, visit, toy_run, toy_files, toy_personas, tmp_path
):
    (tmp_path / "<i>${1}").symlink_to(toy_files.model("gpt2"))
    runs = [str(toy_run), str(tmp_path / "<i>${1}")]
    chat = open_chat(runs, Decoding(max_new_tokens=12), str(toy_files.vectors), toy_personas)
    tab = visit(serve(chat_page(chat)).address)
    question, answer = toy.exchange("cat")

    send(tab, question)

    newest_are(tab, "done")
    expect(tab.locator(".reply h2")).to_have_text(["toy", "<i>${1}"])
    trained, untrained = tab.locator(".reply").all()
    expect(trained.locator(".said")).to_have_text(answer)
    expect(trained).to_contain_text("This reply sounds like")
    expect(trained.locator(".note")).to_have_count(0)
    expect(untrained.locator(".note")).to_contain_text("cut off at the length limit")

    send(tab, toy.MARKUP * 3)

    newest_are(tab, "done")
    expect(tab.locator(".user").last).to_have_text(toy.MARKUP * 3)
    expect(tab.locator(".reply").nth(2)).to_contain_text("could not hold the whole chat")
    assert tab.locator("main :is(img, b, i)").count() == 0


def test_the_character_is_chosen_and_each_reply_says_whom_it_sounds_like_and_why(
    serve, visit, cast_run, toy_files, toy_personas, check_accessible
):
    chat = open_chat([str(cast_run)], Decoding(), str(toy_files.vectors), toy_personas)
    tab = visit(serve(chat_page(chat, character="cy")).address, phone=True)
    expect(tab.get_by_label("Reply as")).to_have_value("Cy")
    tab.get_by_label("Reply as").select_option("Bo")
    tab.reload()

    send(tab, "we go")

    expect(tab.locator(".reply .said")).to_have_text("dude")
    expect(tab.locator(".persona")).to_have_text(re.compile(r"sounds like Bo \(.+%\), by “dude”"))
    check_accessible(tab)


def test_starting_afresh_stops_the_reply_and_the_chat_stays_empty(site, visit, models):
    tab = visit(site.address)
    ramble(tab)

    button(tab, "Start afresh").click()

    work_ends(models)
    expect(tab.locator(".turn")).to_have_count(0)
    tab.reload()
    send(tab, "hello")
    newest_are(tab, "done")
    expect(tab.locator(".user")).to_have_text(["hello"])
    assert models[0].asked[-1][0] == (Message("user", "hello"),)


def test_the_keyboard_alone_stops_and_retries_and_leaving_ends_the_work(site, visit, models):
    tab = visit(site.address)
    expect(tab.get_by_label("Your message")).to_be_focused()
    tab.keyboard.type("ramble\n")
    expect(tab.locator("[aria-busy=true] .said")).to_have_text(["on and on"] * 2)
    expect(tab.locator(".busy")).to_have_text(["Writing"] * 2)

    tab.keyboard.press("Tab")
    expect(button(tab, "Stop")).to_be_focused()
    tab.keyboard.press("Enter")
    work_ends(models)
    newest_are(tab, "stopped")

    for leave in (tab.reload, lambda: tab.goto(f"{site.address}static/icon.svg")):
        expect(tab.get_by_label("Your message")).to_be_focused()
        tab.keyboard.press("Tab")
        expect(button(tab, "Retry")).to_be_focused()
        tab.keyboard.press("Enter")
        expect(tab.locator("[aria-busy=true] .said")).to_have_text(["on and on"] * 2)
        leave()
        work_ends(models)
    assert [messages for messages, _ in models[0].asked] == [(Message("user", "ramble"),)] * 3


def test_a_huge_message_is_cut_for_the_model_and_the_page_says_so(site, visit, models):
    tab = visit(site.address)

    send(tab, f"first {'word ' * 8398}last")

    newest_are(tab, "done")
    expect(tab.locator(".note").first).to_contain_text("cut from 42,000 to 8,000 characters")
    ((message,), _) = models[0].asked[0]
    assert len(message.content) <= MOST_CHARACTERS
    assert message.content.startswith("first") and message.content.endswith("last")


def test_a_second_tab_is_shown_waiting_and_keeps_its_draft(site, visit, models):
    first, second = visit(site.address), visit(site.address)
    ramble(first)

    send(second, "hello")

    expect(second.locator(".user")).to_have_text("hello")
    expect(second.locator(".busy")).to_contain_text(["Sent. Waiting"] * 2)
    assert second.locator(".reply .said").count() == 0
    send(second, "my next thought")
    expect(second.get_by_role("status")).to_contain_text("Not sent yet")
    for model in models:
        model.conclude.set()
    newest_are(second, "done")
    expect(second.get_by_label("Your message")).to_have_value("my next thought")


def test_chat_settings_and_draft_outlast_a_reload_and_a_restart(serve, visit, models, marker):
    site = serve(chat_page(Chat(models, Decoding(), marker), "Be brief."))
    tab = visit(site.address)
    button(tab, "Settings").click()
    expect(tab.get_by_label("System text")).to_have_value("Be brief.")
    tab.get_by_label("System text").fill("Be kind.")
    tab.get_by_label("Temperature").fill("0.5")
    tab.keyboard.press("Escape")
    send(tab, "one")
    newest_are(tab, "done")

    site.stop()
    send(tab, "two")
    expect(tab.locator(".problem").first).to_contain_text("cannot be reached")
    tab.get_by_label("Your message").fill("three")
    serve(chat_page(Chat(models, Decoding(), marker), "Be brief."), site.port)
    tab.reload()
    button(tab, "Retry").click()

    newest_are(tab, "done")
    expect(tab.get_by_label("Your message")).to_have_value("three")
    messages, decoding = models[0].asked[-1]
    assert [each.content for each in messages] == ["Be kind.", "one", models[0].answer_text, "two"]
    assert decoding.temperature == 0.5


def test_after_a_restart_a_tab_shows_the_new_settings_and_keeps_its_message(
    serve, visit, models, marker
):
    site = serve(chat_page(Chat(models, Decoding(), marker), "Be brief."))
    tab = visit(site.address)
    button(tab, "Settings").click()
    tab.get_by_label("System text").fill("Be kind.")
    tab.keyboard.press("Escape")

    for now, text in [(models, "Be firm."), (models[:1], "Be calm.")]:
        site.stop()
        site = serve(chat_page(Chat(now, Decoding(), marker), text), site.port)
        send(tab, "my long question")

        expect(tab.locator("footer")).to_contain_text(f"System text: {text}")
        expect(tab.get_by_role("status")).to_contain_text("was not taken")
        expect(tab.get_by_label("Your message")).to_have_value("my long question")
        assert not models[0].asked and tab.locator(".turn").count() == 0


def test_a_retry_without_a_network_keeps_the_replies(site, visit, models):
    tab = visit(site.address)
    send(tab, "hello")
    newest_are(tab, "done")
    site.stop()

    button(tab, "Retry").click()

    expect(tab.locator(".problem")).to_contain_text(["cannot be reached"] * 2)
    expect(tab.locator(".reply .said")).to_have_text([models[0].answer_text] * 2)


def test_a_double_click_neither_stops_nor_sends_and_escape_works_anywhere(
    site, visit, models, double_click
):
    tab, stop = visit(site.address), "#stop:visible"
    tab.get_by_label("Your message").fill("ramble")
    double_click(button(tab, "Send"), between=tab.locator(stop).wait_for)
    assert tab.locator(stop).count() == 1
    expect(tab.locator(".reply .said")).to_have_text(["on and on"] * 2)
    tab.locator("main").press("Escape")
    work_ends(models)

    tab.reload()
    ramble(tab)
    tab.get_by_label("Your message").fill("not yet")
    double_click(button(tab, "Stop"), between=lambda: work_ends(models))
    assert tab.locator(".turn").count() == 2
    expect(tab.get_by_label("Your message")).to_have_value("not yet")


def test_each_model_has_its_own_seed_and_the_slider_can_end_sampling(serve, visit, models, marker):
    sampling = Decoding(temperature=0.7, top_p=0.9)
    tab = visit(serve(chat_page(Chat(models, sampling, marker))).address)
    button(tab, "Settings").click()
    tab.get_by_label("Temperature").fill("0")
    tab.keyboard.press("Escape")

    send(tab, "hello")

    expect(tab.locator("[aria-busy=false]")).to_have_count(2)
    first, second = (model.asked[0][1] for model in models)
    assert (first.temperature, first.top_p) == (0, 1) and first.seed != second.seed


def test_a_declined_reply_shows_its_draft_and_sources_and_the_draft_is_not_built_on(
    site, visit, models, check_accessible
):
    models[1].standing = DECLINED
    tab = visit(site.address, phone=True)

    send(tab, "hello")

    newest_are(tab, "done")
    plain, shop = tab.locator(".reply").all()
    assert plain.locator(".confidence, .source, .declined").count() == 0
    shop.get_by_text("Document: <i>pets.md").press("Enter")
    draft = models[1].answer_text
    expect(shop.locator(".said:visible")).to_have_text(["I don't know.", draft, toy.MARKUP])
    expect(shop).to_contain_text(f"Its best draft, too doubtful to send{draft}Confidence: 12%")
    check_accessible(tab)
    send(tab, "and now?")
    newest_are(tab, "done")
    assert [model.asked[1][0][1].content for model in models] == [draft, "I don't know."]


def test_a_models_refusal_is_shown_and_the_chat_goes_on(site, visit, models):
    tab = visit(site.address)
    send(tab, "fail")
    expect(tab.locator(".problem")).to_have_text(["No such luck."] * 2)

    send(tab, "please")

    newest_are(tab, "done")
    assert models[0].asked[-1][0] == (Message("user", "fail\n\nplease"),)


def test_scores_and_settings_are_explained_beside_peoples(site, visit, marker, check_accessible):
    tab = visit(site.address, phone=True)
    send(tab, "hello")
    newest_are(tab, "done")
    for measure in marker.measures:
        row = tab.get_by_role("row", name=measure.name).first
        expect(row.get_by_role("cell").last).to_have_text(f"{measure.median:.2f}")

    button(tab, "About the scores").click()
    guide = tab.get_by_role("dialog", name="About the scores")
    for words in (
        "the training data",
        "How rare a reply's",
        "middle half of people's replies",
    ):
        expect(guide).to_contain_text(words)
    assert all(measure.meaning for measure in marker.measures)
    check_accessible(tab)
    button(tab, "Close").click()
    button(tab, "Settings").click()
    for name, words in (("Temperature", "left to chance"), ("Guidance", "would fit any chat")):
        described_by = tab.get_by_role("slider", name=name).get_attribute("aria-describedby")
        expect(tab.locator(f"#{described_by}")).to_contain_text(words)
    check_accessible(tab)


def test_on_a_phone_both_newest_replies_and_the_box_are_in_view(site, visit, check_accessible):
    tab = visit(site.address, phone=True)
    for message in ("x" * 700, "two", "three"):
        send(tab, message)
        newest_are(tab, "done")

    newest = tab.locator(".turn").last
    for part in (newest.locator(".user"), *newest.locator(".reply").all()):
        expect(part).to_be_in_viewport(ratio=1)
    expect(tab.get_by_label("Your message")).to_be_in_viewport(ratio=1)
    check_accessible(tab)


def test_the_judges_marks_stand_under_a_reply_with_the_words_at_fault(
    site, visit, models, check_accessible
):
    models[1].answer_text = "The <b>cat</b> costs $49.99 today."
    tab = visit(site.address)

    send(tab, "tell me about the cat")

    newest_are(tab, "done")
    sound, faulty = tab.locator(".reply").all()
    expect(faulty.locator(".said")).to_have_text(models[1].answer_text)
    expect(faulty.locator("mark")).to_contain_text("49.99")
    expect(faulty.locator(".fault")).to_contain_text("Invented")
    assert sound.locator(".fault, mark").count() == 0
    better, worse = (float(text.split()[1]) for text in tab.locator(".quality").all_inner_texts())
    assert better > worse
    check_accessible(tab)

    models[0].answer_text, models[1].answer_text = "where is the cat now", f"{SORRY} {SORRY}"
    send(tab, "where is the cat now")

    newest_are(tab, "done")
    parroting, looping = tab.locator(".turn").last.locator(".said").all()[1:]
    assert parroting.inner_html() == "<mark>where is the cat now</mark>"
    assert looping.inner_html().startswith(f"{SORRY} <mark>I am")


def test_a_server_is_asked_without_guidance_and_the_page_says_so(
    serve, visit, server, models, marker
):
    chat = Chat([models[0], load(server.url)], Decoding(guidance=1), marker)
    tab = visit(serve(chat_page(chat)).address)

    send(tab, "hello")

    newest_are(tab, "done")
    expect(tab.locator(".reply .said").last).to_have_text("HELLO")
    expect(tab.locator(".note")).to_contain_text("A server takes no guidance")
    assert models[0].asked[0][1].guidance == 1
