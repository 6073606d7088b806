"""Blind judging, in a real browser."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import toy
from playwright.sync_api import expect

from wellspoken.comparison.sampling import Sample
from wellspoken.comparison.votes.opening import open_study
from wellspoken.comparison.votes.study import CRITERIA, Study
from wellspoken.data import ReadOptions
from wellspoken.generation.options import Decoding, ServerOptions
from wellspoken.playground.voting_pages import judging_page


def start(tab, name):
    tab.get_by_label("Your name").fill(name)
    tab.get_by_label("Your name").press("Enter")
    expect(tab.locator("#judge")).to_have_text(name)
    return tab


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def shows(tab, heading):
    expect(tab.locator("#place")).to_have_text(heading)


def side_of(tab, text):
    return "A" if tab.locator("#left").text_content().startswith(text) else "B"


def choose(tab, preferred):
    tab.keyboard.type(side_of(tab, preferred).lower() * len(CRITERIA))


def judge(tab, preferred, then):
    choose(tab, preferred)
    tab.keyboard.press("Enter")
    shows(tab, then)


def outcomes(study):
    return [(v.judge, v.pair, v.outcome) for v in study.votes() if v.criterion == "fluency"]


def test_the_command_serves_a_blind_study_of_two_files(visit, tmp_path):
    files = [tmp_path / name for name in ("secret-old", "secret-new")]
    for file, text in zip(files, ("dull", "bright"), strict=True):
        row = {"context": [toy.MARKUP], "reference": "", "reply": f"{text} {toy.MARKUP}"}
        toy.write(file, [row] * 9)
    votes = tmp_path / "secret.db"
    command = [sys.executable, "-m", "wellspoken", "playground", *files, "--judge", votes]
    with subprocess.Popen([*command, "--sample", "2"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address, heard = server.stdout.readline().strip(), []
            assert address.startswith("http://127.0.0.1:")
            tab = visit(address)
            tab.on("response", record := lambda response: heard.append(response))
            start(tab, "One & <b>")
            expect(tab.locator("#context .said")).to_have_text(toy.MARKUP)
            assert tab.locator(":is(.said, #judge) *").count() == 0
            judge(tab, "bright", "Pair 2 of 2")
            tab.remove_listener("response", record)
            answers = [each for each in heard if each.request.method == "POST"]
            answers.append(tab.request.get(address))
            traffic = "".join(f"{answer.headers} {answer.text()}" for answer in answers)
        finally:
            server.terminate()
    assert server.returncode == 0
    assert "bright" in traffic and "secret" not in traffic
    assert outcomes(Study(votes)) == [("one & <b>", 0, 1)]


def test_a_vote_that_is_changed_is_saved_however_the_judge_leaves_it(serve, visit, make_study):
    study, end = make_study(), "You have judged all 3 pairs"
    tab = start(visit(serve(judging_page(study)).address), "one")
    for then in ("Pair 2 of 3", "Pair 3 of 3", end):
        judge(tab, "dull", then)

    button(tab, "Back").click()
    shows(tab, "Pair 3 of 3")
    expect(tab.locator(f"[value={side_of(tab, 'dull')}]:checked")).to_have_count(4)
    choose(tab, "bright")
    button(tab, "Next").click()
    shows(tab, end)
    assert outcomes(study) == [("one", 0, -1), ("one", 1, -1), ("one", 2, 1)]

    tab.get_by_label("Go to pair").select_option(label="1 ✓")
    shows(tab, "Pair 1 of 3")
    choose(tab, "bright")
    button(tab, "Change name").click()
    expect(tab.get_by_label("Your name")).to_be_focused()
    assert outcomes(study) == [("one", 0, 1), ("one", 1, -1), ("one", 2, 1)]


def test_keys_go_on_from_a_click_and_from_the_list_of_pairs(serve, visit, make_study):
    study = make_study()
    tab = start(visit(serve(judging_page(study)).address), "one")
    tab.locator("[name=consistency][value=Tie]").click()
    tab.keyboard.type("bba\n")
    shows(tab, "Pair 2 of 3")
    assert list(map(study.ballot("one", 0).choices.get, CRITERIA)) == ["A", "Tie", "B", "B"]

    tab.get_by_label("Go to pair").press("ArrowDown")
    shows(tab, "Pair 3 of 3")
    tab.keyboard.type("1231\n")
    expect(tab.get_by_role("status")).to_have_text("Saved pair 3.")
    assert list(map(study.ballot("one", 2).choices.get, CRITERIA)) == ["A", "Tie", "B", "A"]


def test_a_copied_address_asks_who_is_judging_and_a_name_can_change(serve, visit, make_study):
    study = make_study()
    address = serve(judging_page(study)).address
    one = start(visit(address), "One")
    judge(one, "bright", "Pair 2 of 3")
    assert one.url == address

    two = visit(address)
    expect(two.get_by_label("Your name")).to_be_focused()
    expect(two.get_by_label("Your name")).to_have_value("")
    start(two, "one")
    expect(two.get_by_role("status")).to_contain_text("Pairs judged under this name: 1")
    button(two, "Change name").click()
    start(two, "Two")
    judge(two, "dull", "Pair 2 of 3")

    assert outcomes(study) == [("one", 0, 1), ("two", 0, -1)]


def test_a_tab_left_open_cannot_vote_in_another_study(serve, visit, make_study):
    old, new = make_study(), make_study(context=("Other.",), name="new.db")
    server = serve(judging_page(old))
    tab = start(visit(server.address), "one")
    server.stop()
    serve(judging_page(new), server.port)

    choose(tab, "bright")
    tab.keyboard.press("Enter")

    expect(tab.get_by_role("status")).to_contain_text("was not taken")
    start(tab, "one")
    expect(tab.locator("#context .said")).to_have_text("Other.")
    assert not old.votes() and not new.votes() and tab.locator("input:checked").count() == 0


def test_a_slow_save_says_so_and_a_second_press_casts_no_second_vote(serve, visit, make_study):
    study = make_study()
    tab = start(visit(serve(judging_page(study)).address), "one")
    choose(tab, "bright")

    with closing(sqlite3.connect(study.path)) as other_writer:
        other_writer.execute("BEGIN EXCLUSIVE")
        tab.keyboard.press("Enter")
        expect(button(tab, "Saving…")).to_be_visible()
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("alert")).to_contain_text("Still saving")

    expect(tab.get_by_role("status")).to_have_text("Saved pair 1.")
    shows(tab, "Pair 2 of 3")
    assert outcomes(study) == [("one", 0, 1)]


def test_choices_outlast_a_reload_a_lost_file_and_a_stopped_server(serve, visit, make_study):
    study = make_study()
    server = serve(judging_page(study))
    tab = start(visit(server.address), "one")
    choose(tab, "bright")
    tab.reload()
    expect(tab.locator("input:checked")).to_have_count(4)

    moved = study.path.rename(study.path.with_name("moved"))
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("Tell whoever runs the study")
    assert "secret" not in tab.content() and not study.path.exists()
    moved.rename(study.path)
    server.stop()
    tab.keyboard.press("n")  # Leaving the pair would save it.
    expect(tab.get_by_role("alert")).to_contain_text("Not saved. The server cannot be reached.")
    serve(judging_page(Study(study.path)), server.port)
    button(tab, "Save and go on").click()

    shows(tab, "Pair 2 of 3")
    assert outcomes(study) == [("one", 0, 1)]


def test_on_a_phone_a_double_tap_saves_once_and_the_next_pair_opens_at_its_top(
    serve, visit, make_study, check_accessible, double_click
):
    study = make_study(context=("A long turn. " * 8, "x" * 60, "And you?"))
    tab = visit(serve(judging_page(study)).address, phone=True)
    expect(tab.get_by_label("Your name")).to_be_visible()
    check_accessible(tab)
    start(tab, "one")
    tab.keyboard.type("tttt")
    check_accessible(tab)
    # So high that Save, at the bottom, lies where a choice of the next pair will.
    place = tab.locator("[name=fluency][value=Tie]").bounding_box()["y"] + tab.evaluate("scrollY")
    tab.set_viewport_size({"width": 390, "height": round(place) + 53})
    tab.evaluate("scrollTo(0, 9999)")
    assert tab.evaluate("scrollY") > 0

    double_click(button(tab, "Save and go on"), between=lambda: shows(tab, "Pair 2 of 3"))

    assert tab.evaluate("scrollY") == 0 and tab.locator("input:checked").count() == 0


def test_the_keyboard_alone_takes_one_key_a_choice_and_skips_twins(serve, visit, make_study):
    study = make_study(identical=[1])
    tab = visit(serve(judging_page(study)).address)
    expect(tab.get_by_label("Your name")).to_be_focused()
    tab.keyboard.type("bat\n")
    shows(tab, "Pair 1 of 2")

    tab.keyboard.type("at\n")
    expect(tab.get_by_role("alert")).to_contain_text("for fluency and informativeness")
    tab.keyboard.type("31b\n")  # The last is a key too many.
    shows(tab, "Pair 2 of 2")
    expect(tab.locator("#left")).to_contain_text("2")
    tab.keyboard.press("p")
    shows(tab, "Pair 1 of 2")
    tab.keyboard.press("n")
    shows(tab, "Pair 2 of 2")

    assert list(map(study.ballot("bat", 0).choices.get, CRITERIA)) == ["A", "Tie", "B", "A"]
    assert outcomes(study)[1:] == [("bat", 1, 0)]


def test_judges_see_true_roles_and_tool_results_but_no_system_text(
    serve, visit, wellspoken, tmp_path
):
    messages = [
        {"role": "system", "content": "You are the secret one."},
        {"role": "user", "content": "Hi."},
        {"role": "user", "content": "Where is the cat?"},
        {"role": "assistant", "content": "", "tool_calls": [toy.call("find", animal="cat")]},
        {"role": "tool", "content": "by the stove"},
    ]
    row = {"messages": messages, "tools": [toy.tool("find")], "reference": "There."}
    files = [str(toy.write(tmp_path / t, [row | {"reply": t}])) for t in ("dull", "bright")]
    sample = Sample(files, None, 9, Decoding(), ReadOptions(), ServerOptions())
    study = open_study(tmp_path / "votes.db", sample)
    tab = start(visit(serve(judging_page(study)).address), "one")

    expect(tab.locator(".speaker")).to_have_text(["User", "User", "Tool call", "Tool result"])
    shown = ["Hi.", "Where is the cat?", 'find({"animal": "cat"})', "by the stove"]
    expect(tab.locator("#context .said")).to_have_text(shown)
    judge(tab, "bright", "You have judged the only pair")

    wellspoken("votes", study.path, "--pairs", tmp_path / "pairs.jsonl")
    written = json.loads((tmp_path / "pairs.jsonl").read_text())
    assert (written["prompt"], written["tools"]) == (messages, row["tools"])
