"""An OpenAI-compatible server as a System, and what happens when it fails."""

import json

import pytest
import toy

import wellspoken
from wellspoken import Decoding, InputError, ServerOptions

CHATS = [{"messages": toy.messages(animal, fact)} for animal, fact in toy.FACTS.items()]
SHOUTED = [animal.upper() for animal in toy.FACTS]


def replies(location, data=CHATS, **options):
    return [each.reply for each in wellspoken.generate(location, data, **options)]


def asked(request):
    return request["messages"][-1]["content"]


def test_it_is_asked_greedily_for_its_only_model(server):
    assert replies(server.url.removesuffix("/v1")) == SHOUTED
    first = next(request for request in server.requests if asked(request) == "cat")
    assert first == {"model": "only-model", "messages": toy.messages("cat"), "temperature": 0}


def test_model_and_key_come_from_the_url_the_flags_or_the_variables(
    wellspoken, server, monkeypatch, tmp_path
):
    data = toy.write(tmp_path / "chats.jsonl", CHATS[:1])
    server.models = ["small", "large"]
    assert "serves 'small', 'large'. Name one" in wellspoken("generate", server.url, data)[2]

    monkeypatch.setenv("OPENAI_MODEL", "small")
    monkeypatch.setenv("WELLSPOKEN_API_KEYS", f"{server.url}=from-variable")
    wellspoken("generate", server.url, data)
    wellspoken("generate", server.url, data, "--model", "large", "--api-key", "from-flag")
    wellspoken("generate", f"{server.url}#other", data, "--model", "large")

    assert [request["model"] for request in server.requests] == ["small", "large", "other"]
    assert server.keys == {"Bearer from-variable", "Bearer from-flag"}


def test_too_many_requests_are_tried_again(server):
    refusals = {"dog": 2, "owl": 1}

    def answer(request):
        refusals[asked(request)] = refusals.get(asked(request), 0) - 1
        return 429 if refusals[asked(request)] >= 0 else asked(request).upper()

    server.answer = answer
    assert replies(server.url) == SHOUTED
    assert len(server.requests) == len(CHATS) + 3


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((429, "Quota exceeded"), "too many requests.*Quota exceeded"),
        ("silence", "did not answer in time"),
        (401, "refused the key"),
        ((403, "Region not supported"), "Region not supported"),
        (b"<html>Welcome</html>", "no chat completion"),
        (b'{"choices": []}', "no chat completion"),
    ],
)
def test_replies_that_arrived_before_a_failure_are_not_asked_for_again(
    server, failure, message, monkeypatch
):
    monkeypatch.setattr("wellspoken.generation.systems.server._RETRIES", 1)
    working = server.answer

    def failing(request):
        if asked(request) != "fox":
            return working(request)
        return server.closing.wait() and "late" if failure == "silence" else failure

    server.answer = failing
    with pytest.raises(InputError, match=message):
        replies(server.url, server=ServerOptions(timeout=1))

    server.answer, server.requests = working, []
    assert replies(server.url) == SHOUTED
    assert list(map(asked, server.requests)) == ["fox"]
    # Once a command has succeeded, nothing stands in for the server.
    server.answer = lambda request: "new"
    assert set(replies(server.url)) == {"new"}


def test_one_servers_replies_survive_the_failure_of_the_next(server, toy_files):
    vectors = dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))
    systems = [f"{server.url}#first", f"{server.url}#second"]
    server.answer = lambda request: "the cat" if request["model"] == "first" else 400
    with pytest.raises(InputError, match="not now"):
        wellspoken.compare(systems, CHATS, **vectors)

    server.answer, server.requests = lambda request: "the dog", []
    assert list(wellspoken.compare(systems, CHATS, **vectors)["scores"]) == ["first", "second"]
    assert {request["model"] for request in server.requests} == {"second"}


def test_an_empty_answer_is_an_empty_reply_and_is_counted(server, capsys):
    server.answer = lambda request: {"cat": None, "dog": " "}.get(asked(request), "yes")
    assert replies(server.url) == ["", "", *["yes"] * 4]
    assert "kept as empty replies: 2" in capsys.readouterr().err


def test_a_refused_prompt_is_counted_and_the_others_go_on(server, capsys):
    server.answer = lambda request: (400, "Too long") if asked(request) == "cat" else "yes"
    assert replies(server.url) == ["", *["yes"] * 5]
    assert "refused: 1. It says: 'Too long'" in capsys.readouterr().err


def test_it_adapts_to_what_openais_reasoning_models_refuse(server, capsys):
    def answer(request):
        if "max_tokens" in request:
            return 400, "Unsupported parameter: 'max_tokens' is not supported with this model."
        if "temperature" in request:
            return 400, "Unsupported value: 'temperature' does not support 0 with this model."
        return str(request["max_completion_tokens"])

    server.answer, decoding = answer, Decoding(max_new_tokens=7)
    assert replies(server.url, decoding=decoding) == ["7"] * 6
    assert "takes no temperature" in capsys.readouterr().err
    assert list(wellspoken.load(server.url).stream("cat", decoding)) == ["7"]


def test_sampling_states_its_top_p_as_a_server_has_another_default(server):
    wellspoken.load(server.url).reply("cat", Decoding(temperature=0.5))
    assert server.requests[0]["top_p"] == 1


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        ("<think>hm</think>\n\npurrs", "purrs"),
        ("hm</think>purrs", "purrs"),
        ("\n<think>hm, so", ""),
        ({"refusal": "I cannot"}, "I cannot"),
    ],
)
def test_reasoning_is_no_reply_and_a_refusal_is_one_whole_or_streamed(server, answer, reply):
    server.answer, model = lambda request: answer, wellspoken.load(server.url)
    assert model.reply("cat") == list(model.stream("cat"))[-1] == reply


def test_a_page_in_place_of_a_stream_is_no_reply(server):
    server.answer = lambda request: b"<html>Welcome</html>"
    with pytest.raises(InputError, match="no chat completion"):
        list(wellspoken.load(server.url).stream("cat"))


def test_a_result_without_a_call_is_told_by_the_user(server):
    wellspoken.load(server.url).reply([*toy.messages("cat"), {"role": "tool", "content": "asleep"}])
    told = {"role": "user", "content": "<tool_response>\nasleep\n</tool_response>"}
    assert server.requests[0]["messages"][-1] == told


def test_tools_travel_both_ways_in_the_protocols_layout(server):
    calling = {"role": "assistant", "content": "", "tool_calls": [toy.call("look", animal="cat")]}
    messages = [*toy.messages("cat"), calling, {"role": "tool", "content": "asleep"}]
    function = {"name": "look", "arguments": '{"animal": "dog"}'}
    server.answer = lambda request: {"content": None, "tool_calls": [{"function": function}]}

    answer = wellspoken.load(server.url).respond(
        {"messages": messages, "tools": [toy.tool("look")]}
    )

    assert answer["tool_calls"] == [toy.call("look", animal="dog")]
    (request,) = server.requests
    _, sent, result = request["messages"]
    assert request["tools"] == [toy.tool("look")]
    assert json.loads(sent["tool_calls"][0]["function"]["arguments"]) == {"animal": "cat"}
    assert result["tool_call_id"] == sent["tool_calls"][0]["id"]


def test_chat_and_streaming(wellspoken, server):
    from wellspoken import load

    assert wellspoken("chat", server.url, "--system", "be loud", stdin="hi\n")[:2] == (0, "HI\n")
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "be loud"}
    assert list(load(server.url).stream("cat")) == ["C", "CA", "CAT"]


def test_what_a_server_cannot_do_is_refused_before_it_is_asked(server):
    with pytest.raises(InputError, match="cannot be asked for --beams"):
        replies(server.url, decoding=Decoding(beams=2))
    with pytest.raises(InputError, match="no whole URL"):
        replies("http://127.0.0.1:port")
    assert not server.requests


def test_a_password_in_the_url_is_not_repeated(server):
    server.answer = lambda request: 400
    with pytest.raises(InputError) as refusal:
        replies(server.url.replace("//", "//me:hunter2@") + "?key=hunter2")
    assert "hunter2" not in str(refusal.value)
    server.answer = lambda request: (401, "hunter2 is no key")
    with pytest.raises(InputError, match="'KEY is no key'"):
        replies(server.url, server=ServerOptions(api_key="hunter2"))
