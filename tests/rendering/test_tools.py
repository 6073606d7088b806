"""Tools, calls and results train as the template renders them, and calls are read back."""

import pytest
import toy

from wellspoken.metrics.preview import stretches
from wellspoken.rendering.examples import render
from wellspoken.rendering.renderer import Renderer
from wellspoken.rendering.template_patches import extend_template

ASK, ANSWER = toy.messages("how is the cat", "the cat purrs")
RESULT = {"role": "tool", "content": "asleep"}
CALLING = {"role": "assistant", "content": "wait", "tool_calls": [toy.call("look", animal="cat")]}

NO_TOOL_ROLE = toy.CHATML.replace("in messages", "in messages if m.role != 'tool'")
STRICT = (
    "{% for m in messages %}{% if m.role != ['user', 'assistant'][loop.index0 % 2] %}"
    "{{ raise_exception('roles must alternate') }}{% endif %}{% endfor %}" + toy.CHATML
)


def native(call, between="", words_first=True):
    """A template that lists the tools, and writes each call `c` as given."""
    calls = (
        "{% for c in (m.tool_calls or []) | map(attribute='function') %}"
        + call
        + f"{{% if not loop.last %}}{between}{{% endif %}}{{% endfor %}}"
    )
    listed = "{% for t in tools or [] %}({{ t.function.name }}){% endfor %}"
    body = "{{ m.content }}" + calls if words_first else calls + "{{ m.content }}"
    return listed + toy.CHATML.replace("{{ m.content }}", body)


def each_argument(text):
    return "{% for k, v in c.arguments.items() %}" + text + "{% endfor %}"


COMMA = "{% if not loop.last %}, {% endif %}"
SYNTAXES = {
    "tagged JSON": native(
        '<call>{"name": "{{ c.name }}", "with": {{ c.arguments | tojson }}}</call>'
    ),
    "name, then JSON": native("[CALL]{{ c.name }}[ARGS]{{ c.arguments | tojson }}"),
    "XML": native("<f={{ c.name }}>" + each_argument("<p={{ k }}> {{ v }} </p>") + "</f>", " "),
    "Python": native("<go>{{ c.name }}(" + each_argument("{{ k }}={{ v | tojson }}" + COMMA) + ")"),
    "words last": native("<f>{{ c.name }}:{{ c.arguments | tojson }}</f>", words_first=False),
    "added by us": toy.CHATML,
    "added to a strict template": STRICT,
}


def rendered(template, messages, tools=(), system=None, encoder_decoder=False):
    chats = toy.conversations([{"messages": messages, "tools": list(tools)}])
    tokenizer = toy.tokenizer(template)
    extend_template(tokenizer, chats, system)
    renderer = Renderer(tokenizer, encoder_decoder)
    return renderer, *render(chats, renderer, 999)


def marked(*arguments, **options):
    renderer, examples, _ = rendered(*arguments, **options)
    parts = (part for example in examples for part in stretches(example, renderer))
    return "".join(f"⟦{text}⟧" if trains else text for text, trains in parts)


def test_a_result_stays_in_the_context_of_a_template_that_knows_no_calls():
    assert marked(toy.CHATML, [ASK, RESULT, ANSWER]) == (
        "<s><|user|> how is the cat<|end|>\n<|tool|> asleep<|end|>\n"
        "<|assistant|>⟦ the cat purrs<|end|>⟧"
    )


@pytest.mark.parametrize("template", [NO_TOOL_ROLE, STRICT])
def test_a_result_is_told_by_the_user_where_the_template_would_drop_or_refuse_it(template):
    assert marked(template, [ASK, RESULT, {"role": "user", "content": "well"}, ANSWER]) == (
        "<s><|user|> how is the cat\n<tool_response>\nasleep\n</tool_response>\nwell<|end|>\n"
        "<|assistant|>⟦ the cat purrs<|end|>⟧"
    )


def test_text_and_call_both_train_after_the_tools_as_the_template_renders_them():
    template = SYNTAXES["name, then JSON"]
    assert marked(template, [ASK, CALLING, RESULT, ANSWER], [toy.tool("look")]) == (
        "(look)<s><|user|> how is the cat<|end|>\n"
        '<|assistant|>⟦ wait[CALL]look[ARGS]{"animal": "cat"}<|end|>⟧\n'
        "<|tool|> asleep<|end|>\n<|assistant|>⟦ the cat purrs<|end|>⟧"
    )


def test_a_template_without_tools_gets_them_and_one_that_needs_nothing_is_left_alone():
    tool = {"type": "function", "function": {"name": "look"}}
    assert marked(STRICT, [ASK, CALLING], [tool]) == (
        '<s><|user|> <tools>\n{"name": "look"}\n</tools>\n\nhow is the cat<|end|>\n<|assistant|>'
        "⟦ wait\n<tool_call>\n"
        '{"name": "look", "arguments": {"animal": "cat"}}\n</tool_call><|end|>⟧'
    )
    assert rendered(STRICT, [ASK, ANSWER])[0].tokenizer.chat_template == STRICT


def test_a_call_of_weight_zero_is_context_only():
    assert marked(toy.CHATML, [ASK, CALLING | {"weight": 0}, RESULT, ANSWER]).count("⟦") == 1


@pytest.mark.parametrize("words", ["", "one moment"])
@pytest.mark.parametrize("syntax", [*SYNTAXES, "encoder-decoder"])
def test_the_calls_that_train_are_read_back_from_their_tokens(syntax, words):
    calls = [toy.call("look", animal="São Paulo, (cat)", days=3, near=True), toy.call("feed_all")]
    message = {"role": "assistant", "content": words, "tool_calls": calls}
    template, encoder_decoder = SYNTAXES.get(syntax, toy.CHATML), syntax not in SYNTAXES
    renderer, (example,), _ = rendered(template, [ASK, message], encoder_decoder=encoder_decoder)

    written = example.tokens[example.spans[0].start : -1].tolist()

    assert renderer.message_of(written).as_dict() == message
    plain = "we look (at) {the} cat"
    assert renderer.message_of(renderer.reply(plain)[:-1]).as_dict()["content"] == plain


def test_a_call_that_breaks_off_is_a_call_with_the_wrong_arguments():
    renderer, _, _ = rendered(toy.CHATML, [ASK, CALLING])
    broken = renderer.reply('<tool_call>\n{"name": "look", "arguments": {"animal": "c')[:-1]
    (call,) = renderer.message_of(broken).tool_calls
    assert call["function"] == {"name": "look", "arguments": {"arguments": '{"animal": "c'}}


def test_what_a_template_leaves_out_of_a_call_is_counted():
    first_only = "{% if m.tool_calls %}<go>{{ m.tool_calls[0].function | tojson }}{% else %}"
    template = toy.CHATML.replace("{{ m.content }}", first_only + "{{ m.content }}{% endif %}")
    assert rendered(template, [ASK, CALLING | {"tool_calls": CALLING["tool_calls"] * 3}])[2] == {
        "texts beside a tool call that the chat template leaves out": 1,
        "further calls in a message that the chat template leaves out": 2,
    }


@pytest.mark.parametrize("template", [toy.CHATML, STRICT])
def test_the_exported_template_opens_with_the_system_text_of_training(template):
    text = 'Say "purr" {{ 1 }} \\n $x\né'
    tokenizer = rendered(template, [ASK, ANSWER], system="a former run's")[0].tokenizer
    extend_template(tokenizer, [], text)

    def prompt(*system):
        given = [{"role": "system", "content": each} for each in system]
        return tokenizer.apply_chat_template([*given, ASK], tokenize=False)

    assert text in prompt() and prompt() == prompt(text) and "former" not in prompt()
    assert f"{text}\n\nbark" in prompt("bark") == prompt(f"{text}\n\nbark")


def test_content_in_parts_as_vllm_passes_it_gives_the_same_prompt():
    chat, tools = [{"role": "system", "content": "bark"}, ASK, CALLING, RESULT], [toy.tool("look")]
    tokenizer = rendered(STRICT, [*chat, ANSWER], tools, system="purr")[0].tokenizer
    in_parts = [each | {"content": [{"type": "text", "text": each["content"]}]} for each in chat]
    whole, joined = (
        tokenizer.apply_chat_template(each, tools, tokenize=False) for each in (chat, in_parts)
    )
    assert joined == whole
