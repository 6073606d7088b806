"""Rating one system's drafts, in a real browser."""

import json

import pytest
import toy
from playwright.sync_api import expect

from wellspoken.data import Message, Prompt, ReadOptions
from wellspoken.generation.reply import Completion
from wellspoken.replying.feedback import Draft, FeedbackStore, read_feedback

EMPTY = Completion(Message("assistant", ""))
CARD = "4111 1111 1111 1111"


def write_drafts(name, text="It costs $49."):
    source = {"kind": "document", "name": "<i>prices.md", "text": f"Boots: $49. {toy.MARKUP}"}
    standing = {"confidence": 0.37, "declined": True, "sources": [source]}
    system = {"role": "system", "content": "Be brief."}
    chats = ([system, *toy.messages(f"What about size {n}? {toy.MARKUP}")] for n in range(3))
    toy.write(name, [{"messages": m, "reference": "Yes.", "reply": text} | standing for m in chats])


@pytest.fixture
def rate(wellspoken, monkeypatch, tmp_path):
    """Type the command. Gives the page that it would serve, or else its complaint."""
    pages = []
    monkeypatch.setattr("wellspoken.playground.server.serve", lambda page, *_: pages.append(page))
    monkeypatch.chdir(tmp_path)
    write_drafts("drafts")

    def run(*arguments, file="ratings.db"):
        code, _, notes = wellspoken(
            "playground", *arguments, "--rate", file, "--names-model", "none"
        )
        return notes if code else pages.pop()

    return run


def shows(tab, heading):
    expect(tab.locator("#place")).to_have_text(heading)


def marks():
    return [(each.mark, each.sent) for each in read_feedback("ratings.db")]


def test_the_keyboard_alone_marks_and_corrects_and_the_report_counts_it(
    rate, serve, visit, wellspoken
):
    tab = visit(serve(rate("drafts")).address)
    shows(tab, "Draft 1 of 3")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_have_text("Make a choice for this draft.")

    tab.keyboard.type("ds\n")
    shows(tab, "Draft 2 of 3")
    tab.keyboard.type("e Send 1 pair?\nDone.")  # In the text, no key is a shortcut.
    tab.reload()
    shows(tab, "Draft 2 of 3")  # Until then the form is hidden, and `press` does not wait for it.
    tab.get_by_label("Correct the draft").press("Control+Enter")
    shows(tab, "Draft 3 of 3")
    tab.keyboard.type("d")
    tab.keyboard.press("Shift+Tab")
    tab.keyboard.type("No idea.")
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    shows(tab, "You have rated all 3 drafts")
    edit = "edit", "It costs $49. Send 1 pair?\nDone."
    assert marks() == [("send", "It costs $49."), edit, ("discard", "No idea.")]

    tab.keyboard.press("p")
    shows(tab, "Draft 3 of 3")
    expect(tab.get_by_label("Write your own reply")).to_have_value("No idea.")
    tab.keyboard.press("e")
    tab.keyboard.press("Tab")
    tab.keyboard.press("p")
    shows(tab, "Draft 2 of 3")
    assert marks()[2] == ("edit", None)  # An unchanged draft is no correction.
    assert (
        json.loads(wellspoken("feedback", "ratings.db", "--json")[1])["thresholds"][0]["marked"]
        == 3
    )


def test_on_a_phone_the_sources_are_in_view_and_a_correction_is_redacted(
    rate, serve, visit, check_accessible, double_click
):
    tab = visit(serve(rate("drafts")).address, phone=True)
    expect(tab.locator("#draft")).to_have_text("It costs $49.")
    source = tab.get_by_role("region", name="Its sources")
    expect(source).to_contain_text("Document: <i>prices.md")
    expect(source.locator(".said")).to_be_in_viewport(ratio=1)
    assert tab.locator("main :is(img, i, .said *)").count() == 0
    assert "37" not in tab.locator("main").text_content()

    tab.get_by_role("radio", name="Edit").click()
    expect(tab.get_by_label("Correct the draft")).to_be_focused()
    tab.get_by_label("Correct the draft").fill(f"We charged {CARD}.")
    check_accessible(tab)
    double_click(tab.locator("#save"), between=lambda: shows(tab, "Draft 2 of 3"))

    expect(tab.get_by_role("status")).to_contain_text("Saved draft 1. Personal details")
    assert tab.locator("input:checked").count() == 0
    (mark, sent), *others = marks()
    assert mark == "edit" and sent.startswith("We charged") and CARD not in sent
    assert others == [(None, None)] * 2


def test_two_people_get_different_drafts_and_a_restart_goes_on(rate, serve, visit):
    site = serve(rate("drafts"))
    one = visit(site.address)
    shows(one, "Draft 1 of 3")
    shows(visit(site.address), "Draft 2 of 3")
    one.keyboard.type("s\n")
    shows(one, "Draft 3 of 3")

    site.stop()
    one.keyboard.type("d\n")
    expect(one.get_by_role("alert")).to_contain_text("Not saved")
    serve(rate(), site.port)
    one.keyboard.press("Enter")

    shows(one, "Draft 2 of 3")
    assert [mark for mark, _ in marks()] == ["send", None, "discard"]


def test_a_file_holds_one_systems_drafts(rate, make_study):
    assert "takes one run" in rate() and "takes one run" in rate("drafts", "drafts")
    assert "Give one" in rate("drafts", "--judge", "votes.db")
    assert "Cannot use" in rate("drafts", file=make_study().path)
    assert rate("drafts").identity == rate("drafts").identity
    assert "or other options" in rate("drafts", "--sample", 2)
    write_drafts("drafts", "Another draft.")
    assert "another system" in rate("drafts")
    FeedbackStore("served.db", ReadOptions()).add([Draft("chatcmpl-1", Prompt(()), EMPTY)])
    assert "the feedback of `serve`" in rate(file="served.db")
    assert {each.draft.text for each in read_feedback("ratings.db")} == {"It costs $49."}


def test_a_real_run_drafts_for_the_data(rate, toy_run, toy_files):
    command = toy_run, "--data", toy_files.test, "--sample", 2

    assert rate(*command).identity == rate(*command).identity

    asked = [
        (each.prompt.messages[-1].content, each.draft.text) for each in read_feedback("ratings.db")
    ]
    assert len(asked) == 2 and all(said == toy.exchange(to.split()[-1])[1] for to, said in asked)
