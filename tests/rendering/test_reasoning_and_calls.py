"""Templates that reason, name channels, or are particular about tool calls."""

import re

import families
import pytest
import toy

from wellspoken.data import Message
from wellspoken.errors import InputError
from wellspoken.rendering.examples import render, renderable
from wellspoken.rendering.renderer import Renderer

REASONED = "<think>\nhm\n</think>\n\npurrs"


def renderer_of(template):
    return Renderer(families.tokenizer(template), encoder_decoder=False)


@pytest.mark.parametrize(
    ("template", "plain", "reasoned"),
    [
        ("qwen3", "<think>\n\n</think>\n\npurrs", REASONED),
        ("deepseek_r1_distill", "\n</think>\n\npurrs", "hm\n</think>\n\npurrs"),
        ("nemotron_3_nano", "\n</think>purrs", "hm\n</think>purrs"),
        ("qwen3_5_nothink", "purrs", "purrs"),
    ],
)
def test_prompt_and_target_hold_one_closed_block(template, plain, reasoned):
    renderer = renderer_of(template)
    prompt = renderer.prompt([Message("user", "cat")], 999).tokens
    for reply, expected in (("purrs", plain), (REASONED, reasoned)):
        *tokens, _ = renderer.reply(reply)
        assert renderer.tokenizer.decode(tokens) == expected
        whole = renderer.tokenizer.decode(prompt + tokens)
        assert re.findall("</?think>", whole) == ["<think>", "</think>"]
        assert renderer.text_of(tokens) == "purrs"


def test_reasoning_that_cannot_train_is_counted():
    chats = toy.conversations([{"messages": toy.messages("cat", REASONED)}])
    notes = render(chats, renderer_of("qwen3_5_nothink"), 999).notes
    assert notes == {"replies whose reasoning the chat template has no place for": 1}


def test_the_analysis_channel_is_no_part_of_the_reply():
    renderer = renderer_of("gptoss")
    written = "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>"
    assert renderer.text_of(renderer.tokenizer.encode(written + "purrs")) == "purrs"


@pytest.mark.parametrize(
    ("template", "reasoning", "end"),
    [
        ("qwen3", "<think>\nhm", "</think>\n\n"),
        ("deepseek_r1_distill", "hm", "</think>"),
        ("gemma4", "<|channel>thought\nhm", "<channel|>"),
        ("gptoss", "<|channel|>analysis<|message|>hm", "<|end|><|channel|>final<|message|>"),
    ],
)
def test_reasoning_that_is_cut_off_is_an_empty_reply(template, reasoning, end):
    tokenizer = families.tokenizer(template)
    tokenizer.add_tokens(["<|channel>", "<channel|>"], special_tokens=True)
    renderer = Renderer(tokenizer, encoder_decoder=False)
    for written, reply in ((reasoning, ""), (f"{reasoning}{end}purrs", "purrs")):
        tokens = tokenizer.encode(written, add_special_tokens=False)
        assert renderer.message_of(tokens).content == reply


def exchange(*animals, **identity):
    calls = [toy.call("look", animal=animal) | identity for animal in animals]
    results = [{"role": "tool", "content": toy.FACTS[animal]} for animal in animals]
    asked, answered = toy.messages("how is it", "fine")
    return [asked, {"role": "assistant", "content": "", "tool_calls": calls}, *results, answered]


@pytest.mark.parametrize("template", ["gptoss", "qwen3_5_think"])
def test_shortening_never_parts_a_result_from_its_call(template):
    renderer = renderer_of(template)
    (chat,) = toy.conversations([{"messages": exchange("cat") + exchange("dog")}])
    context = chat.turns[:-1]
    whole = len(renderer.prompt(context, 9999).tokens)

    prompts = [renderer.prompt(context, room) for room in range(whole, 20, -5)]

    # Results are the third message and the seventh.
    assert {prompt.dropped_turns for prompt in prompts} == {0, 1, 3, 4, 5}


_NINE = (
    "{% for m in messages %}{% for id in (m.tool_calls or []) | map(attribute='id') | list + "
    "([m.tool_call_id] if m.role == 'tool' else []) %}"
    "{% if not id or id | length != 9 %}{{ raise_exception('nine characters') }}{% endif %}"
    "{% endfor %}<|{{ m.role }}|>{{ m.content }}{{ m.tool_call_id }}"
    "{{ m.tool_calls | tojson if m.tool_calls }}<|end|>{% endfor %}"
    "{{ '<|assistant|>' if add_generation_prompt }}"
)


@pytest.mark.parametrize("animals", [["cat"], ["cat", "dog"]])
def test_calls_get_ids_of_nine_characters_where_the_template_wants_them(animals):
    identity = {"id": "call_from_another_server"} if len(animals) == 1 else {}
    chats = toy.conversations([{"messages": exchange(*animals, **identity)}])
    renderer = Renderer(toy.tokenizer(_NINE), False)

    (example,) = render(renderable(chats, renderer, 999), renderer, 999).examples

    text = renderer.tokenizer.decode(example.tokens)
    names = re.findall(r'"id": "(\w{9})"', text)
    assert len(set(names)) == len(animals) and len(example.spans) == 2
    assert all(toy.FACTS[a] + name in text for a, name in zip(animals, names, strict=True))


def test_a_conversation_with_calls_that_the_template_refuses_is_named_and_counted(capsys):
    renderer = renderer_of("llama3_1")
    chats = toy.conversations([{"messages": exchange("cat", "dog")}, {"messages": exchange("cat")}])

    assert renderable(chats, renderer, 999) == chats[1:]

    assert re.search("left out: 1.*'fine'.*single tool-calls", capsys.readouterr().err)
    with pytest.raises(InputError, match="single tool-calls"):
        renderable(chats[:1], renderer, 999)
