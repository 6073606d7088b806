"""A model learns a made-up tool, is scored on it, and is served as it was trained."""

import random

import pytest
import toy
from transformers import AutoModelForCausalLM, AutoTokenizer

import wellspoken

TOOLS = [{"type": "function", "function": {"name": "look"}}]
SYSTEM = "the stove"


def chats(questions):
    draw = random.Random(0)
    for question in questions:
        fact = draw.choice(["purrs", "barks", "hoots"])
        calls = [toy.call("look", at=question.split()[-1])]
        turns = [{"role": "assistant", "content": "", "tool_calls": calls}]
        turns += [{"role": "tool", "content": fact}, {"role": "assistant", "content": f"it {fact}"}]
        yield {"messages": [*toy.messages(question), *turns], "tools": TOOLS}


QUESTIONS = [f"{opener} {animal}" for opener in toy.OPENERS for animal in toy.FACTS]
HELD_OUT = list(chats(QUESTIONS[::5]))


@pytest.fixture(scope="module")
def run(toy_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    tokenizer = toy.tokenizer()
    # Whole pieces keep the examples short, and so the test quick.
    pieces = ['<tool_call>\n{"name": "look", "arguments": {"at": "', '"}}\n</tool_call>']
    tokenizer.add_tokens([*pieces, '\n\n<tools>\n{"name": "look"}\n</tools>', "<|tool|>"])
    tokenizer.save_pretrained(folder / "model")
    toy.model("llama", len(tokenizer)).save_pretrained(folder / "model")
    data = list(chats([each for number, each in enumerate(QUESTIONS) if number % 5] * 6))
    options = {"max_steps": 200, "batch_size": 8, "learning_rate": 2e-3, "save_steps": 200}
    options |= {"system": SYSTEM, "valid": data[:4], "precision": "float32"}
    return wellspoken.train(data, folder / "model", folder / "run", **options)


def test_it_calls_the_tool_with_the_right_argument_and_speaks_after_its_result(run, toy_files):
    vectors = dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))
    scores = wellspoken.evaluate(run, HELD_OUT, **vectors)
    assert (scores["unseen_tool_prompts"], scores["replies"]) == (5, 5)
    assert (scores["tool_arguments"], scores["needless_calls"], scores["length"]) == (100, 0, 2)
    asked = {"messages": toy.messages("how is the bee"), "tools": TOOLS}
    assert wellspoken.load(run).reply(asked) == 'look({"at": "bee"})'


def test_transformers_alone_builds_the_prompts_that_trained_and_gives_our_replies(run):
    tokenizer = AutoTokenizer.from_pretrained(run / "model")
    model = AutoModelForCausalLM.from_pretrained(run / "model")
    ours = wellspoken.generate(run, HELD_OUT[:1])
    assert ours[0].messages[0].content == SYSTEM
    served = []
    for end in (1, 3):
        prompt = tokenizer.apply_chat_template(
            HELD_OUT[0]["messages"][:end], TOOLS, add_generation_prompt=True, return_tensors="pt"
        )
        asked, written = model.generate(**prompt)[0].tensor_split([prompt["input_ids"].shape[1]])
        assert f"{SYSTEM}\n\n<tools>" in tokenizer.decode(asked)
        served.append(tokenizer.decode(written, skip_special_tokens=True).strip())
    call = '<tool_call>\n{"name": "look", "arguments": {"at": "cat"}}\n</tool_call>'
    assert served == [call, ours[1].reply]


def test_calls_are_scored_by_name_and_arguments_apart_from_what_is_spoken(toy_files, tmp_path):
    look, feed = toy.call("look", at="cat", days=2), toy.call("feed")
    cases = [
        ([look, feed], [feed, toy.call("look", days="2", at="cat")]),
        ([look], [toy.call("look", at="dog", days=2)]),
        ([look], [feed]),
        ([look], []),
        ([], [look]),
        ([], []),
    ]
    rows = [
        {
            "context": ["cat"],
            "reference": "" if due else "the cat",
            "reply": "" if made else "the cat",
        }
        | {"reference_tool_calls": due, "tool_calls": made}
        for due, made in cases
    ]
    options = dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))
    options["train"] = toy_files.data

    scores = wellspoken.evaluate(toy.write(tmp_path / "r.jsonl", rows), **options)
    only_calls = wellspoken.evaluate(toy.write(tmp_path / "r.jsonl", rows[:4]), **options)

    keys = "tool_prompts", "tool_name", "tool_arguments", "needless_calls", "replies"
    assert [scores[key] for key in keys] == [4, 50, 25, 50, 2] and scores["length"] == 1
    assert [only_calls[key] for key in keys] == [4, 50, 25, None, 0]


@pytest.mark.parametrize("objective", ["attribute", "gcl", "deeprl"])
def test_objectives_that_score_replies_train_on_calls_too(toy_files, tmp_path, objective):
    data = [{"messages": each["messages"]} for each in chats(QUESTIONS[:6])]
    run = toy_files.train(
        tmp_path / "run", data=data, objective=objective, max_steps=2, batch_size=2
    )
    assert (
        len(wellspoken.generate(run, data[:1], decoding=wellspoken.Decoding(max_new_tokens=2))) == 2
    )
