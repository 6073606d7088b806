"""Fields and flags that say which text trains."""

import pytest
import toy

from wellspoken.data import pairs_of
from wellspoken.data.preferences import read_preferences

GOOD, BAD = toy.messages("Tea?", "Yes."), toy.messages("Tea?", "Go away.")
ASKED = {"prompt": "Tea?"}


def trained(corpus):
    return [pair.reply for pair in pairs_of(corpus.conversations)]


def answer(own, text, **more):
    return {"message_id": own, "parent_id": "q", "role": "assistant", "text": text} | more


OASST = [{"message_id": "q", "parent_id": None, "role": "prompter", "text": "Tea?"}]
OASST += [
    answer("b", "Go away.", rank=1),
    answer("a", "Yes.", rank=0),
    answer("c", "x", deleted=True),
]
BOTH_SIDES_GIVEN = [
    [
        ASKED | {"completion": "Yes.", "label": True},
        ASKED | {"completion": "Go away.", "label": False},
    ],
    [{"messages": GOOD, "label": 1}, {"messages": BAD, "label": 0}],
    [{"instruction": "Tea?", "output": o, "kto_tag": o == "Yes."} for o in ("Go away.", "Yes.")],
    [ASKED | {"response": "Go away.", "rank": 2}, ASKED | {"response": "Yes.", "rank": 1}],
    [ASKED | {"chosen": "Yes.", "rejected": "Go away."}],
    [{"prompt": GOOD[:1], "chosen": GOOD[1:], "rejected": BAD[1:]}],  # As `votes --pairs` writes.
    [{"conversations": GOOD[:1], "chosen": GOOD[1], "rejected": BAD[1]}],
    [
        {
            "chosen": "\n\nHuman: Tea?\n\nAssistant: Yes.",
            "rejected": "\n\nHuman: Tea?\n\nAssistant: Go away.",
        }
    ],
    [{"messages": GOOD, "rejected_response": "Go away."}],
    [{"query": "Tea?", "response": "Yes.", "rejected_response": "Go away."}],
    OASST,
    [{"message_tree_id": "q", "prompt": OASST[0] | {"replies": OASST[1:]}}],
]


@pytest.mark.parametrize("records", BOTH_SIDES_GIVEN)
def test_only_the_better_reply_trains_and_both_reach_the_preferences(read, records):
    assert trained(read("a.jsonl", records)) == ["Yes."]
    ((prompt, chosen, rejected, *_),) = read_preferences(records)
    assert [m.content for m in (*prompt.messages, chosen, rejected)] == ["Tea?", "Yes.", "Go away."]


@pytest.mark.parametrize(
    "mark", [{"loss": False}, {"train": False}, {"loss_scale": 0}, {"label": False}]
)
def test_a_message_that_is_marked_stays_as_context(read, mark):
    corpus = read("a.jsonl", [{"messages": [BAD[0], BAD[1] | mark, *GOOD]}])
    assert trained(corpus) == ["Yes."] and len(corpus.conversations[0].turns) == 4


def test_a_tables_verdicts_are_honoured_and_its_classes_are_not_taken_for_them(read):
    assert trained(read("a.csv", "prompt,reply,label\na,b,TRUE\nc,d,FALSE\n")) == ["b"]
    assert trained(read("a.csv", "prompt,reply,label\na,b,0\nc,d,2\n")) == ["b", "d"]
    assert trained(read("a.csv", "role,text,loss\nuser,a,\nbot,b,0\nuser,c,\nbot,d,1\n")) == ["d"]


def test_a_field_without_a_meaning_in_its_layout_is_refused(refusal):
    assert "'history' says which" in refusal(
        "a.jsonl", [{"messages": GOOD, "history": [["a", "b"]]}]
    )
    assert "'chosen' says which" in refusal("a.jsonl", [{"messages": BAD, "chosen": "Yes."}])
    assert "'rank' says which" in refusal("a.csv", "role,text,rank\nuser,a,1\nbot,b,2\n")


@pytest.mark.parametrize(
    "record",
    [
        {"query": "c", "response": "d", "history": [["a", "b"]]},
        {"conversation": [{"human": "a", "assistant": "b"}, {"human": "c", "assistant": "d"}]},
    ],
)
def test_ms_swifts_earlier_turns(read, script, record):
    assert script(read("a.jsonl", [record])) == [
        ["user: a", "assistant: b", "user: c", "assistant: d"]
    ]


@pytest.mark.parametrize(
    ("key", "call", "result"),
    [
        (
            "messages",
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "name": "look", "input": {"a": 1}}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "content": [{"text": '{"n": 3}'}]}],
            },
        ),
        (
            "contents",
            {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {"a": 1}}}]},
            {"role": "user", "parts": [{"functionResponse": {"response": {"n": 3}}}]},
        ),
        (
            "messages",
            {"role": "tool_call", "content": '{"name": "look", "arguments": {"a": 1}}'},
            {"role": "tool_response", "content": '{"n": 3}'},
        ),
    ],
    ids=["anthropic", "gemini", "ms-swift"],
)
def test_calls_and_results_in_other_layouts(read, key, call, result):
    (chat,) = read("a.jsonl", [{key: [GOOD[0], call, result, GOOD[1]]}]).conversations
    assert [turn.as_dict() for turn in chat.turns[1:3]] == [
        {"role": "assistant", "content": "", "tool_calls": [toy.call("look", a=1)]},
        {"role": "tool", "content": '{"n": 3}'},
    ]


@pytest.mark.parametrize("options", [{"reply_as": "Agent"}, {"skip_speakers": "Bot"}])
def test_a_name_that_is_given_matches_that_name_alone(read, options):
    said = [("Customer", "a"), ("Bot", "b"), ("Customer", "c"), ("Agent", "d")]
    text = "".join(f"{who}: {words}\n" for who, words in said)
    record = {"messages": [{"role": who, "content": words} for who, words in said]}
    assert (
        trained(read("a.txt", text, **options))
        == trained(read("a.jsonl", [record], **options))
        == ["d"]
    )


def test_a_line_that_may_be_no_new_speaker_is_named(read):
    corpus = read("a.txt", "Customer: Where?\nAgent: Here.\nOrder number: 4411\n", reply_as="Agent")
    assert "'Order number'" in corpus.remarks[0]


@pytest.mark.parametrize("spelling", ["Zoe\u0308", "\u200fZoë\u200e", "\x1b[31mZoë\x1b[0m"])
def test_one_speaker_however_the_name_is_dressed(read, spelling):
    assert trained(read("a.txt", f"Al: a\nZoë: b\nAl: c\n{spelling}: d\n", reply_as="Zoë")) == [
        "b",
        "d",
    ]


@pytest.mark.parametrize(
    ("line", "turn"),
    [
        ("Ben:2 of them", "assistant (Ben): 2 of them"),
        ("Smith, John: Hello", "assistant (Smith, John): Hello"),
        ("9:15 AM Anna: Hi", "assistant (Anna): Hi"),
        ("2024-03-04 09:15 Anna: Hi", "assistant (Anna): Hi"),
        ("Cy: Come\nat 9:30", "assistant (Cy): Come\nat 9:30"),
    ],
)
def test_a_transcripts_line_is_read_as_meant(read, script, line, turn):
    assert script(read("a.txt", f"Al: a\n{line}\n"))[0][1] == turn


def test_quotation_marks_that_swallow_rows_are_noted(read):
    text = 'prompt\treply\na\t"Hello\nb\tc\nd\tIt is 5"\ne\tf\n'
    assert "--literal-quotes" in read("a.tsv", text).remarks[0]
