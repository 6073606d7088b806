import json
from itertools import pairwise

import pytest

from wellspoken.data import has_split, pairs_of


def replies(corpus):
    return [pair.reply for pair in pairs_of(corpus.conversations)]


def test_alpaca_joins_instruction_and_input_after_its_history(read, script):
    record = {"instruction": "Add.", "input": "2, 2", "output": 4, "history": [["Hi", "Hello"]]}
    assert script(read("a.jsonl", [record | {"system": "Be exact."}])) == [
        ["system: Be exact.", "user: Hi", "assistant: Hello", "user: Add.\n\n2, 2", "assistant: 4"]
    ]


def test_a_prompt_of_messages_is_context_for_its_completion(read):
    prompt = [
        {"role": role, "content": text}
        for role, text in [("user", "Hi"), ("assistant", "Hello"), ("user", "Tea?")]
    ]
    corpus = read("a.jsonl", [{"prompt": prompt, "completion": "Please."}])
    (pair,) = pairs_of(corpus.conversations)
    assert pair.exchange == (("Hi", "Hello", "Tea?"), "Please.")


def test_a_record_of_another_layout_is_refused(refusal):
    records = [{"prompt": "Hi", "completion": "Hello"}, {"prompt": "Hi", "answer": "Hello"}]
    assert "line 2: no field 'completion'" in refusal("a.jsonl", records)


def persona_chat(*history):
    return {
        "personality": ["i keep bees ."],
        "utterances": [
            {"history": list(history[:end]), "candidates": ["a decoy", history[end]]}
            for end in range(1, len(history), 2)
        ],
    }


def test_hugging_face_personachat_nested_flat_and_in_splits(read, script, write):
    chat = persona_chat("__ SILENCE __", "hello", "honey ?", "jars of it")
    expected = [
        ["system: i keep bees .", "assistant: hello", "user: honey ?", "assistant: jars of it"]
    ]
    flat = [entry | {"personality": chat["personality"]} for entry in chat["utterances"]]
    assert script(read("flat.jsonl", flat)) == expected

    splits = json.dumps({"train": [chat], "valid": [persona_chat("stung ?", "daily")]})
    assert script(read("a.json", splits)) == expected
    assert replies(read("a.json", splits, split="validation")) == ["daily"]
    assert has_split(write("a.json", splits), "validation")
    assert not has_split(write("a.json", splits), "test")


def utterances(*links):
    return [
        {"id": name, "conversation_id": "c", "reply-to": parent, "speaker": name, "text": name * 2}
        for name, parent in links
    ]


def test_convokit_follows_branches_and_learns_each_reply_once(read):
    corpus = read("u.jsonl", utterances(("c", "b"), ("d", "b"), ("b", "a"), ("a", None)))
    assert [pair.exchange for pair in pairs_of(corpus.conversations)] == [
        (("aa",), "bb"),
        (("aa", "bb"), "cc"),
        (("aa", "bb"), "dd"),
    ]


def test_convokit_without_links_keeps_the_order_of_the_file(read):
    assert replies(read("u.jsonl", utterances(("a", None), ("b", None)))) == ["bb"]


def test_convokit_circles_and_repeated_ids_are_refused(refusal):
    assert "leads back" in refusal("u.jsonl", utterances(("a", "b"), ("b", "a")))
    assert "leads back" in refusal("u.jsonl", utterances(("a", "b"), ("b", "a"), ("c", "a")))
    assert "line 2: the id 'a' is used twice" in refusal("u.jsonl", utterances(*[("a", None)] * 2))


TWEET = {"tweet_id": 1, "author_id": "a", "text": "Hi", "in_response_to_tweet_id": ""}
ROOT = {"message_id": "1", "role": "prompter", "text": "Hi"}

POST = {"type": "message", "user": "U1", "text": "Hi", "ts": "1700000000.1"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", [TWEET | {"inbound": True}, TWEET], "line 2: no field 'inbound'"),
        ("a.jsonl", [{"message_tree_id": "1", "prompt": ROOT | {"replies": [7]}}], "as oasst"),
        ("a.json", [[POST, POST | {"ts": "noon"}]], "not laid out as slack"),
    ],
)
def test_an_entry_that_breaks_its_layout_is_refused_by_name(refusal, name, content, cause):
    message = refusal(name, content)
    assert name in message and cause in message


def test_a_role_that_chatgpt_does_not_have_is_counted_and_no_turn(read, script):
    said = {"parts": ["Hi"]}
    nodes = {
        role: {"parent": parent, "message": {"author": {"role": role}, "content": said}}
        for parent, role in pairwise([None, "user", "critic", "assistant"])
    }
    corpus = read("a.json", [[{"mapping": nodes, "current_node": "assistant"}]])
    assert script(corpus) == [["user: Hi", "assistant: Hi"]]
    assert [count for cause, count in corpus.notes.items() if "hidden" in cause] == [1]
