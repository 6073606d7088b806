"""Text that a file marks as private, internal, a draft or masked."""

import json
from collections import Counter

import pyarrow
import pytest
import toy
from openpyxl import Workbook
from pyarrow.parquet import write_table

from wellspoken.data import pairs_of, read_corpus
from wellspoken.data.formats.messages import prompt_of
from wellspoken.data.preferences import read_preferences
from wellspoken.errors import InputError

NOTE = "She haggles."
ASK, ANSWER = toy.messages("Tea?", "Yes.")
ASIDE = {"role": "assistant", "content": NOTE}
CLEAN = [["user: Tea?", "assistant: Yes."]]
PRIVATE = {"private": True}
ROWS = [
    {"ticket_id": 1, "role": "customer", "text": "Tea?", "public": True},
    {"ticket_id": 1, "role": "agent", "text": NOTE, "public": False},
    {"ticket_id": 1, "role": "agent", "text": "Yes.", "public": True},
]


def left_out(corpus):
    return sum(count for what, count in corpus.notes.items() if "private" in what)


def trained(corpus):
    return [pair.reply for pair in pairs_of(corpus.conversations)]


def table(column, shown, hidden):
    rows = [f"1,customer,Tea?,{shown}", f"1,agent,{NOTE},{hidden}", f"1,agent,Yes.,{shown}"]
    return "\n".join([f"ticket_id,role,text,{column}", *rows])


@pytest.mark.parametrize(
    "mark",
    [
        *({"public": no} for no in (False, "FALSE", " no ", 0, "0", 0.0, "f", "internal")),
        *({name: True} for name in ("private", "isPrivate", "ISPRIVATE", "internal", "is_draft")),
        *({"type": kind} for kind in ("note", "private_note", "Internal Note", "whisper")),
        {"message_type": "NOTE"},
        {"kind": "private"},
        {"state": "draft"},
        {"visibility": "agents"},
        {"channel": "internal-note"},
        {"role": "note"},
        {"metadata": {"isPublic": False}},
    ],
    ids=str,
)
def test_a_marked_message_is_left_out_and_counted(script, mark):
    corpus = read_corpus([{"messages": [ASK, ASIDE | mark, ANSWER]}])
    assert script(corpus) == CLEAN and left_out(corpus) == 1


@pytest.mark.parametrize(
    "fields",
    [{"public": True}, {"private": "no"}, {"private": None}, {"visibility": "all"}, {"type": 3}],
)
def test_a_message_that_is_not_marked_stays(script, fields):
    assert script(read_corpus([{"messages": [ASK, ANSWER | fields]}])) == CLEAN


@pytest.mark.parametrize(
    ("column", "shown", "hidden"),
    [
        ("Is Public?", "TRUE", "FALSE"),
        ("comment.public", "1.0", "0.0"),
        ("public", "WAHR", "FALSCH"),
        ("public", "", "N"),
        ("private", "f", "t"),
        ("Internal Note", "", "Yes"),
        ("Status", "sent", "Draft"),
    ],
)
def test_a_marked_row(read, script, column, shown, hidden):
    corpus = read("a.csv", table(column, shown, hidden))
    assert script(corpus) == CLEAN and left_out(corpus) == 1
    assert "Not used" not in corpus.remarks[0]


def test_a_marked_row_of_a_workbook_or_of_parquet(script, tmp_path):
    write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    workbook = Workbook()
    for row in (ROWS[0], *(row.values() for row in ROWS)):
        workbook.active.append(list(row))
    workbook.save(tmp_path / "a.xlsx")
    assert [script(read_corpus(tmp_path / name)) for name in ("a.parquet", "a.xlsx")] == [CLEAN] * 2


def with_parts(key, role, *parts):
    return {"role": role, key: list(parts)}


SECRET_PART = {"type": "text", "text": NOTE} | PRIVATE
CALL = {"role": "assistant", "content": "", "tool_calls": [toy.call("look", a=1)]}
LAYOUTS = {
    "turn records": ROWS,
    "sharegpt": [
        {
            "conversations": [
                {"from": "human", "value": "Tea?"},
                {"from": "gpt", "value": NOTE} | PRIVATE,
                {"from": "gpt", "value": "Yes."},
            ]
        }
    ],
    "gemini": [
        {
            "systemInstruction": {"parts": [SECRET_PART]},
            "contents": [
                with_parts("parts", "user", {"text": "Tea?"}),
                with_parts("parts", "model", SECRET_PART, {"text": "Yes."}),
            ],
        }
    ],
    "parts": [{"messages": [ASK, with_parts("content", "user", SECRET_PART), ANSWER]}],
    "tool call": [{"messages": [ASK, CALL | PRIVATE, {"role": "tool", "content": NOTE}, ANSWER]}],
    "whole chat": [{"messages": [ASK, ASIDE]} | PRIVATE, {"messages": [ASK, ANSWER]}],
    "pairs": [
        {"prompt": "Tea?", "reply": NOTE, "status": "draft"},
        {"prompt": "Tea?", "reply": "Yes."},
    ],
    "alpaca": [
        {"instruction": "Tea?", "output": "Yes."},
        {"instruction": "Tea?", "output": NOTE, "draft": 1},
    ],
    "preference": [{"prompt": [ASK, ASIDE | PRIVATE], "chosen": "Yes.", "rejected": "Go."}],
    "convokit": [
        {"id": n, "reply_to": n - 1 or None, "conversation_id": 1, "speaker": row["role"]} | row
        for n, row in enumerate(ROWS, 1)
    ],
    "oasst": [{"message_id": n, "parent_id": n - 1 or None} | r for n, r in enumerate(ROWS, 1)],
    "twitter": [
        {"tweet_id": n, "in_response_to_tweet_id": n - 1 or "", "author_id": "", "inbound": n == 1}
        | row
        for n, row in enumerate(ROWS, 1)
    ],
    "intercom": [
        {
            "conversation_parts": [
                {"author": {"type": "user"}, "body": "Tea?"},
                {"author": {"type": "admin"}, "body": NOTE, "state": "draft"},
                {"author": {"type": "admin"}, "body": "Yes."},
            ]
        }
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_leaves_marked_text_out(read, script, layout):
    corpus = read("a.jsonl", LAYOUTS[layout])
    assert script(corpus) == CLEAN and left_out(corpus)


@pytest.mark.parametrize("label", ["Internal note", "Agent (internal)", "[Private note] Agent"])
def test_a_transcripts_note_goes_with_its_further_lines(read, script, label):
    corpus = read("a.txt", f"Customer: Tea?\n{label}: {NOTE}\n  Often.\nAgent: Yes.\n")
    assert script(corpus) == CLEAN and left_out(corpus) == 1


def test_named_speakers_still_take_turns(read, script):
    text = f"speaker,text,private\nAl,Tea?,0\nBo,{NOTE},1\nAl,Now?,0\nBo,Yes.,0\n"
    assert script(read("a.csv", text)) == [["user (Al): Tea?\nNow?", "assistant (Bo): Yes."]]


@pytest.mark.parametrize(
    "fields", [{"type": "private"}, {"type": "private"} | PRIVATE, {"is_im": 1, "is_private": 1}]
)
def test_a_direct_chat_is_no_note(script, fields):
    corpus = read_corpus([{"messages": [ASK, ASIDE | PRIVATE, ANSWER]} | fields])
    assert script(corpus) == CLEAN


def test_columns_of_text_are_no_marks(read, script):
    assert script(read("a.csv", f"prompt,reply,internal_note\nTea?,Yes.,{NOTE}\n")) == CLEAN
    assert script(read("a.csv", "prompt,draft\nTea?,Yes.\n", reply_column="Draft")) == CLEAN


def test_what_cannot_be_understood_is_refused_with_its_place(refusal):
    assert "line 3: 'public' is 'maybe'" in refusal("a.csv", table("public", "yes", "maybe"))
    assert "line 3: 'public' is empty" in refusal("a.csv", table("public", "yes", ""))
    assert "line 3: 'masked' is '2'" in refusal("a.csv", table("masked", "0", "2"))
    for mark in ({"visibility": "tier 2"}, {"loss_mask": [0, 1]}, {"train": "?"}, {"mask": 1}):
        message = refusal("a.jsonl", [{"messages": [ASK, ANSWER | mark]}])
        assert f"line 1, message 2: '{next(iter(mark))}'" in message


def test_a_file_of_nothing_but_notes_says_so(refusal):
    assert "marks as private or a draft, skipped: 3" in refusal("a.csv", table("private", 1, 1))


def test_preferences_lose_marked_pairs_and_keep_a_models_draft():
    pair = {"prompt": [ASK], "chosen": [ANSWER], "rejected": [ANSWER | {"content": "Go."}]}
    records = [
        pair | {"prompt": [ASK, ASIDE | PRIVATE], "draft": "Yes"},
        pair | {"draft": True},
        pair | {"chosen": [ASIDE | PRIVATE]},
        pair | {"chosen": [ASIDE | {"loss_mask": 0}]},
        pair | {"rejected": [ASIDE | PRIVATE]},
    ]
    (kept,) = read_preferences(records)
    assert kept.draft == "Yes" and NOTE not in json.dumps(kept.as_record())


def test_a_prompt_loses_its_notes_and_says_so(capsys):
    messages, notes = [ASK, ASIDE | PRIVATE], Counter()
    assert prompt_of(messages) == prompt_of(messages, notes=notes) == prompt_of("Tea?")
    assert notes.total() == capsys.readouterr().err.count("'private'") == 1
    with pytest.raises(InputError, match="'private' marks it"):
        prompt_of({"messages": [ASK]} | PRIVATE)


@pytest.mark.parametrize(
    "mask", [{"loss_mask": 0}, {"lossMask": "0.0"}, {"masked": True}, {"train_on_turn": False}]
)
def test_masked_turns_stay_as_the_prompt_and_never_train(mask):
    system = {"role": "system", "content": "Be brief."}
    corpus = read_corpus([{"messages": [m | mask for m in (system, ASK, ASIDE, ASK)] + [ANSWER]}])
    (pair,) = pairs_of(corpus.conversations)
    assert [turn.content for turn in pair.context] == ["Be brief.", "Tea?", NOTE, "Tea?"]
    assert pair.reply == "Yes."


@pytest.mark.parametrize(
    "masked",
    [
        with_parts("content", "assistant", {"text": "Well."}, {"text": NOTE, "train": False}),
        ASIDE | {"train_detail": [{"begin_offset": 0, "end_offset": 3, "train": False}]},
    ],
)
def test_a_message_that_is_masked_in_part_never_trains(masked):
    assert trained(read_corpus([{"messages": [ASK, masked, ASK, ANSWER]}])) == ["Yes."]
