"""A chat model as the judge: what is cached, and how a local one is run."""

import json
from math import isnan
from pathlib import Path

import pytest
import torch
import toy

from wellspoken.errors import InputError
from wellspoken.generation import engine
from wellspoken.generation.systems.model import ChatModel
from wellspoken.generation.systems.server import Server
from wellspoken.judges.llm import LLMJudge
from wellspoken.judges.pmi import Pmi

THOUGHT = "It answers.\n2\nOr does it? " * 5
OPENS_A_BLOCK = toy.CHATML.replace("<|assistant|>{%", "<|assistant|><think>\n{%")


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def rate(reply):
    def rate(model, *texts):
        replies = [reply(text, "U: Hi") for text in texts or ["Hello."]]
        return [each.quality for each in LLMJudge(model).assess(replies)]

    return rate


@pytest.fixture
def local(monkeypatch, tmp_path):
    """Makes a model that always writes `script`, and lists each pass's limit and autocast."""

    def make(script, template=toy.CHATML):
        tokenizer, passes = toy.tokenizer(template), []
        tokenizer.add_tokens(["<think>", "</think>"])
        if not (folder := tmp_path / "model").exists():
            model = toy.model("llama", len(tokenizer))
            model.config.max_position_embeddings = 2048
            tokenizer.save_pretrained(folder)
            model.save_pretrained(folder)
        tokens = tokenizer.encode(f"{script}<|end|>", add_special_tokens=False)

        def decode(model, prompts, limit, picker):
            passes.append((limit, torch.is_autocast_enabled(model.device.type)))
            return [tokens[:limit]] * len(prompts)

        monkeypatch.setattr(engine, "decode", decode)
        return ChatModel(folder), passes

    return make


def test_another_model_behind_the_same_url_and_name_is_asked_afresh(server, rate):
    for answer, quality in [("1", 0), ("5", 1)]:
        server.answer = lambda request, answer=answer: answer
        assert rate(Server(server.url)) == [quality]


def test_a_command_that_failed_goes_on_from_the_verdicts_that_arrived(server, rate):
    texts = [f"Reply {number}." for number in range(40)]
    server.answer = lambda request: 404 if "Reply 39." in json.dumps(request) else "5"
    with pytest.raises(InputError):
        rate(Server(server.url), *texts)
    server.answer = lambda request: "1"
    assert rate(Server(server.url), *texts) == [1] * 39 + [0]


@pytest.mark.parametrize("unreadable", ["", "Hm."])
def test_only_a_local_models_readable_verdicts_are_cached(local, rate, unreadable):
    assert isnan(rate(local(unreadable)[0])[0])
    assert rate(local("5")[0]) == [1]
    model, passes = local("1")
    assert (rate(model), passes) == ([1], [])
    (Path(model.location) / "config.json").touch()
    assert rate(model) == [0]


@pytest.mark.parametrize(
    ("script", "template", "limits"),
    [
        (f"<think>{THOUGHT}</think>\n5", toy.CHATML, [12, 1024]),
        (f"{THOUGHT}</think>\n5", OPENS_A_BLOCK, [1024]),
        (f"5\n{THOUGHT}", toy.CHATML, [12]),
    ],
    ids=["reasons unasked", "reasons by its template", "rambles"],
)
def test_only_a_model_that_reasons_gets_room_to(local, rate, script, template, limits):
    model, passes = local(script, template)
    assert rate(model) == [1]
    assert [limit for limit, _ in passes] == limits


def test_reasoning_that_never_ends_is_no_verdict(local, rate):
    assert isnan(rate(local("5\n" * 2000, OPENS_A_BLOCK)[0])[0])


def test_a_local_model_does_not_judge_under_its_callers_autocast(local, rate):
    model, passes = local("5")
    with torch.autocast("cpu", torch.bfloat16):
        rate(model)
    assert passes == [(12, False)]


def test_likelihoods_are_the_same_under_a_callers_autocast(toy_files, reply, monkeypatch, tmp_path):
    replies = [reply("the cat purrs by the warm stove", "U: tell me about the cat")]
    with torch.autocast("cpu", torch.bfloat16):
        (within,) = Pmi(toy_files.model("llama")).gains(replies)
    monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / "another"))
    assert within.tolist() == Pmi(toy_files.model("llama")).gains(replies)[0].tolist()
