"""Chosen and rejected replies, in the layouts in which they are handed out."""

import csv
import json

import pytest
import toy

from wellspoken import InputError
from wellspoken.data import Message, Prompt
from wellspoken.data.preferences import Preference, read_preferences

TURNS = ("My fern droops.", "Is it dry?", "Very.")
GOOD, BAD = "Water it today.", "Buy another."
PROMPT = toy.messages(*TURNS)
TRANSCRIPT = "\n\nHuman: My fern droops.\n\nAssistant: Is it dry?\n\nHuman: Very.\n\nAssistant:"
EXPECTED = Preference(
    Prompt(tuple(Message(**each) for each in PROMPT)),
    Message("assistant", GOOD),
    Message("assistant", BAD),
)


def sides(make, names=("chosen", "rejected")):
    return dict(zip(names, map(make, (GOOD, BAD)), strict=True))


def said(text):
    return toy.messages(text, first="assistant")


LAYOUTS = {
    "conversational": {"prompt": PROMPT} | sides(said),
    "texts": {"Prompt": list(TURNS)} | sides(str, ("Chosen", "REJECTED")),
    "whole chats": sides(lambda text: PROMPT + said(text)),
    "prompt repeated": {"prompt": TURNS[0]} | sides(lambda text: PROMPT + said(text)),
    "transcripts": sides(lambda text: f"{TRANSCRIPT} {text}"),
    "transcript as the prompt": {"prompt": TRANSCRIPT} | sides(lambda text: f" {text}"),
    "sharegpt": {"conversations": PROMPT} | sides(lambda text: {"from": "gpt", "value": text}),
    "alpaca": {"instruction": TURNS[2], "input": "", "history": [TURNS[:2]]} | sides(str),
    "openai": {"input": {"messages": PROMPT}}
    | sides(said, ("preferred_output", "non_preferred_output")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["pairs.jsonl", "pairs.json"])
def test_every_layout_gives_the_same_pair(tmp_path, layout, name):
    assert read_preferences(toy.write(tmp_path / name, [LAYOUTS[layout]])) == [EXPECTED]


def test_a_table_with_a_title_and_messages_in_its_cells(tmp_path):
    with (tmp_path / "pairs.csv").open("w", newline="") as file:
        rows = [["Votes"], [], ["Prompt", "Chosen", "Rejected"], [json.dumps(PROMPT), GOOD, BAD]]
        csv.writer(file, delimiter=";").writerows(rows)
    assert read_preferences(tmp_path / "pairs.csv") == [EXPECTED]


def test_a_pair_with_tools_and_system_text_reads_back_as_it_was_written():
    call = {"role": "assistant", "tool_calls": [toy.call("look_up", animal="owl")]}
    record = {"system": "Be brief.", "prompt": "Owl?", "chosen": call, "rejected": "No"}
    (pair,) = read_preferences([record | {"tools": [toy.tool("look_up")], "rejected_is_cut": True}])
    assert [each.role for each in pair.prompt.messages] == ["system", "user"]
    assert pair.chosen.tool_calls and pair.prompt.tools and pair.rejected_is_cut
    assert read_preferences([pair.as_record()]) == [pair]


def test_pairs_that_teach_nothing_are_counted(capsys):
    forked = {"chosen": toy.messages("a", "b", "c", "d"), "rejected": toy.messages("a", "e")}
    useless = [{"prompt": "a", "chosen": text, "rejected": "b"} for text in ("b", " ")]
    assert read_preferences([forked, *useless, LAYOUTS["texts"]]) == [EXPECTED]
    assert capsys.readouterr().err.count("skipped: 1") == 3


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"prompt": "a", "chosen": "b"}, 'item 1: a preference needs the fields "chosen" and'),
        ({"chosen": "a", "rejected": "b"}, 'no "prompt"'),
        ({"prompt": "", "chosen": "a", "rejected": "b"}, 'no "prompt"'),
        ({"prompt": "a", "chosen": toy.messages("b"), "rejected": "c"}, "end with a reply"),
        ({"prompt": "a", "chosen": "b", "rejected": "b"}, "no pair.*two equal replies"),
    ],
)
def test_a_record_that_is_no_preference_is_refused_with_the_cause(record, cause):
    with pytest.raises(InputError, match=cause):
        read_preferences([record])
