"""Prompts, system text and replies files, whatever kind of System answers."""

import ctypes
import json
import os
import shutil
import subprocess
import sys

import pytest
import toy
from transformers import GenerationConfig

import wellspoken
from wellspoken import Decoding, InputError
from wellspoken.data import Message
from wellspoken.generation.replies_file import read_replies
from wellspoken.generation.reply import Completion
from wellspoken.generation.systems import SYSTEMS, System

TALKS = [
    {"messages": toy.messages(*(f"{animal} {turn}" for turn in range(6)))} for animal in toy.FACTS
]


class Parrot(System):
    @classmethod
    def handles(cls, location):
        return location == "parrot:"

    def complete(self, prompts, decoding):
        said = (" | ".join(message.content for message in each.messages) for each in prompts)
        return [Completion(Message("assistant", text)) for text in said]


@pytest.fixture(autouse=True)
def parrot():
    SYSTEMS.insert(0, Parrot)
    yield
    SYSTEMS.remove(Parrot)


@pytest.fixture
def vectors(toy_files):
    return dict.fromkeys(["vectors", "similarity_model"], str(toy_files.vectors))


def test_a_new_kind_of_system_is_a_class_and_a_line(wellspoken, toy_run, toy_files, vectors):
    from wellspoken import compare

    assert wellspoken("chat", "parrot:", stdin="hi\n")[:2] == (0, "hi\n")
    assert list(compare([toy_run, "parrot:"], toy_files.test, **vectors)["gaps"]) == ["parrot:"]


def test_limit_takes_the_first_prompts_and_sample_one_from_each_conversation():
    first = wellspoken.generate("parrot:", TALKS, limit=4)
    assert [each.reference for each in first] == ["cat 1", "cat 3", "cat 5", "dog 1"]

    sampled = wellspoken.generate("parrot:", TALKS, sample=4)
    animals, turns = zip(*(each.reference.split() for each in sampled), strict=True)
    assert len(set(animals)) == len(animals) == 4 and len(set(turns)) > 1
    assert set(sampled) < set(wellspoken.generate("parrot:", TALKS, sample=99))
    assert len(wellspoken.generate("parrot:", TALKS, sample=99)) == len(TALKS)
    with pytest.raises(InputError, match="Give only one"):
        wellspoken.generate("parrot:", TALKS, limit=2, sample=2)


def test_a_sample_is_the_same_from_data_a_whole_file_a_sampled_file_or_bare_texts(
    tmp_path, vectors
):
    whole, sampled = tmp_path / "whole.jsonl", tmp_path / "sampled.jsonl"
    replies = wellspoken.generate("parrot:", TALKS, output=whole)
    wellspoken.generate("parrot:", TALKS, sample=3, output=sampled)
    texts = [dict(zip(("context", "reference", "reply"), each, strict=True)) for each in replies]
    bare = toy.write(tmp_path / "bare.jsonl", texts)

    found = wellspoken.compare(
        ["parrot:", whole, sampled, bare], TALKS, sample=3, train=TALKS, **vectors
    )
    of_files = wellspoken.compare([bare, sampled], sample=3, train=TALKS, **vectors)

    first, *others = [*found["scores"].values(), *of_files["scores"].values()]
    assert first["replies"] == 3 and others == [first] * 5


def test_system_text_is_a_text_or_a_file_and_keeps_a_conversations_own(wellspoken, tmp_path):
    own = {"messages": [{"role": "system", "content": "Tom is a cat."}, *toy.messages("a", "b")]}
    data = toy.write(tmp_path / "chats.jsonl", [own, {"messages": toy.messages("c", "d")}])
    (tmp_path / "rules.txt").write_bytes(b"\xef\xbb\xbfBe kind.\r\nBe brief.\r\n")

    for given in ("Be kind.\nBe brief.", tmp_path / "rules.txt"):
        lines = wellspoken("generate", "parrot:", data, "--system", given)[1].splitlines()
        assert [json.loads(line)["reply"] for line in lines] == [
            "Be kind.\nBe brief.\n\nTom is a cat. | a",
            "Be kind.\nBe brief. | c",
        ]
    assert wellspoken("generate", "parrot:", data, "--system", "long " * 999)[0] == 0
    code, _, err = wellspoken("generate", "parrot:", data, "--system", tmp_path / "rulse.txt")
    assert code == 2 and "no such file" in err


@pytest.mark.parametrize(
    "command", [["evaluate", "parrot:"], ["compare", "parrot:", "parrot:", "--data"]]
)
def test_system_text_reaches_the_systems_that_are_scored(wellspoken, toy_files, command):
    flags = ["--json", "--vectors", toy_files.vectors, "--similarity-model", toy_files.vectors]

    def length(*system):
        found = json.loads(wellspoken(*command, toy_files.test, *flags, *system)[1])
        return (found["scores"]["parrot:"] if "scores" in found else found)["length"]

    assert length("--system", "three more words") == pytest.approx(length() + 3)


def test_a_runs_system_text_stays_before_the_callers_as_in_training(cast_run):
    data = [{"messages": [{"role": "system", "content": "You are Bo."}, *toy.messages("a", "b")]}]
    (reply,) = wellspoken.generate(cast_run, data, system="It rains.")
    assert reply.messages[0].content == "Be brief.\n\nIt rains.\n\nYou are Bo."


def test_a_replies_file_keeps_the_whole_prompt_and_still_unpacks_as_three_texts(tmp_path):
    calling = {"role": "assistant", "content": "", "tool_calls": [toy.call("look", animal="cat")]}
    messages = [{"role": "system", "content": "be kind"}, *toy.messages("cat"), calling]
    messages += [{"role": "tool", "content": "asleep"}, {"role": "assistant", "content": "purrs"}]
    file, data = tmp_path / "replies.jsonl", [{"messages": messages, "tools": [toy.tool("look")]}]

    written = wellspoken.generate("parrot:", data, output=file)

    call, (context, reference, _) = read = read_replies(file)
    assert (context, reference) == (("cat",), "purrs")
    assert list(call.reference_tool_calls) == calling["tool_calls"]
    assert [message.as_dict() for message in read[1].messages] == messages[:-1]
    assert [each.query for each in read] == [each.query for each in written]
    assert list(read[1].tools) == [toy.tool("look")]


def test_only_a_line_with_a_version_must_mean_by_its_keys_what_we_do(tmp_path, capsys):
    line = {"context": ["Hi"], "reference": "a", "reply": "b", "messages": 7, "conversation": "x"}
    (reply,) = read_replies(toy.write(tmp_path / "r.jsonl", [line]))
    assert tuple(reply) == (("Hi",), "a", "b")
    assert "read as texts: 1" in capsys.readouterr().err
    for version, message in [(1, "line 1: 7 is no list of messages"), (2, "Upgrade wellspoken")]:
        with pytest.raises(InputError, match=message):
            read_replies(toy.write(tmp_path / "r.jsonl", [line | {"format_version": version}]))


def test_whatever_convert_writes_can_be_replied_to(wellspoken, toy_run, tmp_path):
    from wellspoken import load

    messages = toy.messages(*toy.exchange("owl"), *toy.exchange("bee"))
    messages[1] |= {"weight": 0, "name": "Keeper"}
    record = json.loads(
        wellspoken("convert", toy.write(tmp_path / "a.jsonl", [{"messages": messages}]))[1]
    )
    answer = record["messages"].pop()["content"]

    model = load(toy_run)
    assert record["messages"][1]["weight"] == 0
    assert model.reply(record["messages"]) == model.reply(record) == answer
    with pytest.raises(InputError, match="message 1: 'hi' is not a message"):
        model.reply(["hi"])


def test_beams_ignore_the_penalties_of_the_models_own_generation_settings(toy_run, tmp_path):
    folder = shutil.copytree(toy_run / "model", tmp_path / "model")
    settings = GenerationConfig.from_pretrained(folder)
    settings.update(repetition_penalty=50.0, no_repeat_ngram_size=1, min_new_tokens=20)
    settings.save_pretrained(folder)
    question, answer = toy.exchange("owl")
    assert wellspoken.load(folder).reply(question, Decoding(beams=2)) == answer


def test_a_reply_says_whether_it_hit_the_limit(toy_run, toy_files):
    for beams in (1, 2):
        for limit, cut_off in [(2, True), (20, False)]:
            decoding = Decoding(max_new_tokens=limit, beams=beams)
            assert (
                wellspoken.generate(toy_run, toy_files.test, limit=1, decoding=decoding)[0].cut_off
                is cut_off
            )


def test_only_the_command_line_changes_the_process(
    wellspoken, toy_run, toy_files, tmp_path, monkeypatch
):
    import torch
    from transformers.utils import logging

    from wellspoken import load

    functions, look_up = [], ctypes.CDLL.__getitem__
    monkeypatch.setattr(
        ctypes.CDLL, "__getitem__", lambda own, name: functions.append(name) or look_up(own, name)
    )
    torch.backends.cuda.enable_cudnn_sdp(True)
    bars = logging.is_progress_bar_enabled()

    load(toy_run).reply("cat")
    toy_files.train(tmp_path / "run", max_steps=1)

    assert "mallopt" not in functions  # It sets the allocator's habits.
    assert torch.backends.cuda.cudnn_sdp_enabled()
    assert logging.is_progress_bar_enabled() == bars and logging.set_tqdm_hook(None) is None
    wellspoken("chat", toy_run)
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    ("given", "expected"),
    [({}, "10000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "None")],
)
def test_the_command_line_has_idle_threads_sleep_unless_told_otherwise(given, expected):
    code = "import atexit, os, sys; from wellspoken.cli import main; "
    code += "atexit.register(lambda: print(os.getenv('GOMP_SPINCOUNT'), 'torch' in sys.modules)); "
    code += "main()"
    others = {key: value for key, value in os.environ.items() if "OMP_" not in key}
    printed = subprocess.check_output([sys.executable, "-c", code, "--help"], env=others | given)
    assert printed.decode().splitlines()[-1] == f"{expected} False"
