"""`wellspoken split`, and commands that must not write over what they read."""

import random

import pytest
import toy

from wellspoken.data import read_corpus

WORDS = [a + b for a in "bcdfgklm" for b in ("at", "en", "ip", "ot", "un")]


def chat(topic, **more):
    words = " ".join(random.Random(topic).choices(WORDS, k=40))
    return {"messages": toy.messages(f"{words} {more.pop('ending', '')}", f"topic {topic}")} | more


def topics(folder):
    splits = ("train", "validation", "test")
    read = (read_corpus(folder, split=split).conversations for split in splits)
    return [[int(each.turns[1].content.split()[1]) for each in chats] for chats in read]


def test_near_duplicates_stay_on_one_side_and_nothing_is_lost(wellspoken, tmp_path):
    records = [chat(topic, ending=end) for end in ("", "Thanks, order 12!") for topic in range(50)]
    data = toy.write(tmp_path / "chats.jsonl", records)
    assert wellspoken("split", data, "-o", tmp_path / "out", "--test", 0.2)[0] == 0
    sides = topics(tmp_path / "out")
    assert [len(each) for each in sides] == [70, 10, 20]
    assert [len(set(each)) for each in sides] == [35, 5, 10]


def test_by_time_the_latest_are_for_testing(wellspoken, tmp_path):
    records = [chat(day, timestamp=f"2025-03-{day:02}") for day in range(10, 0, -1)]
    data = toy.write(tmp_path / "chats.jsonl", records)
    assert wellspoken("split", data, "-o", tmp_path / "out", "--by", "time")[0] == 0
    assert topics(tmp_path / "out")[1:] == [[9], [10]]

    toy.write(data, [*records, chat(11)])
    assert (
        "without a time: 1 of 11"
        in wellspoken("split", data, "-o", tmp_path / "b", "--by", "time")[2]
    )


def test_a_split_that_a_file_does_not_have_is_refused(wellspoken, toy_files):
    code, _, error = wellspoken("convert", toy_files.data, "--split", "test")
    assert code == 2 and "`wellspoken split`" in error


@pytest.mark.parametrize("name", ["test.jsonl", "test-2.jsonl"])
def test_no_output_goes_among_the_files_that_are_read(wellspoken, toy_run, tmp_path, name):
    before = toy.write(tmp_path / "test.jsonl", toy.records(2)).read_text()
    for command in (["convert", tmp_path, "--split", "test"], ["generate", toy_run, tmp_path]):
        assert "is being read" in wellspoken(*command, "-o", tmp_path / name)[2]
    assert [file.read_text() for file in tmp_path.iterdir()] == [before]
    assert wellspoken("generate", toy_run, tmp_path, "-o", toy_run / "conversations.jsonl")[0] == 2
