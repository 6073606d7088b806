import json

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
