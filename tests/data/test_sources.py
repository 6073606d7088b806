import json
from dataclasses import asdict

import pytest

from wellspoken.data import Conversation, Message, ReadOptions, has_split, hold_out, read_corpus
from wellspoken.errors import InputError


def said(source, split="train"):
    return [chat.turns[-1].content for chat in read_corpus(source, split=split).conversations]


def pair(reply):
    return [{"prompt": "Hi", "reply": reply}]


def test_a_plain_file_has_no_splits_and_is_read_whole(write):
    path = write("train.jsonl", pair("all"))
    assert said(path, "test") == ["all"]
    assert not has_split(path, "train")


def test_a_folder_has_the_splits_that_its_names_give(write, tmp_path):
    write("data/train-00000-of-00002.jsonl", pair("one"))
    write("data/train-00001-of-00002.jsonl", pair("two"))
    write("Dev/may.jsonl", pair("may"))
    write("Dev/june.csv", "prompt,reply\nHi,june\n")
    write("latest.jsonl", pair("stray"))
    assert said(tmp_path) == ["one", "two"]
    assert said(tmp_path, "validation") == ["june", "may"]
    assert read_corpus(tmp_path).notes == {"files with no split in their name, not read": 1}
    assert has_split(tmp_path, "validation") and not has_split(tmp_path, "test")
    with pytest.raises(InputError, match="has no test split"):
        said(tmp_path, "test")


def test_a_folder_without_splits_is_read_whole_and_faults_name_the_file(write, tmp_path):
    write("a.txt", "Ana: Hi\nBen: a\n")
    write("b.jsonl", pair("b"))
    write("README.txt", "Chats.")
    write(".cache/c.jsonl", pair("hidden"))
    assert said(tmp_path, "test") == ["a", "b"]
    write("d.jsonl", "{oops")
    with pytest.raises(InputError, match=r"d\.jsonl, line 1"):
        said(tmp_path)


def test_the_folders_of_public_corpora_give_their_conversations(write, tmp_path):
    write("daily/train/dialogues_train.txt", "Hi __eou__ daily __eou__\n")
    write("daily/train/dialogues_act_train.txt", "1 2\n")
    for version in ("self_original", "self_revised", "both_original"):
        write(f"persona/train_{version}.txt", f"1 hi\t{version}\n")
    write("kit/utterances.jsonl", pair("kit"))
    write("kit/speakers.json", "{}")
    found = [said(tmp_path / name) for name in ("daily", "persona", "kit")]
    assert found == [["daily"], ["self_original"], ["kit"]]


def test_rival_files_for_one_split_are_refused(write, tmp_path):
    write("train.jsonl", pair("a"))
    write("train_old.jsonl", pair("b"))
    with pytest.raises(InputError, match="several files could be this split"):
        said(tmp_path)


def test_a_mistyped_path_gets_a_suggestion(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("data/chats.jsonl", pair("a"))
    with pytest.raises(
        InputError, match=r"no such file or folder\. Did you mean data/chats\.jsonl"
    ):
        said("data/chat.jsonl")


def test_records_and_conversations_in_memory():
    corpus = read_corpus(iter(pair("a")))
    assert read_corpus(iter(corpus.conversations)).conversations == corpus.conversations
    with pytest.raises(InputError, match="item 2: no field"):
        said([*pair("a"), {}])
    with pytest.raises(InputError, match="expected a list of records"):
        said(pair("a")[0])


def test_options_survive_json():
    options = ReadOptions(conversation_columns=("act", "scene"), reply_as="Ana")
    assert ReadOptions(**json.loads(json.dumps(asdict(options)))) == options


def conversations(count):
    return [
        Conversation((Message("user", "Hi"), Message("assistant", str(n)))) for n in range(count)
    ]


@pytest.mark.parametrize(("count", "held"), [(1, 0), (2, 1), (200, 10), (25_000, 1000)])
def test_hold_out_takes_a_bounded_share(count, held):
    train, valid = hold_out(conversations(count), seed=0)
    assert (len(train), len(valid)) == (count - held, held)


def test_hold_out_is_seeded_and_leaves_no_copy_in_training():
    doubled = conversations(100) * 2
    train, valid = hold_out(doubled, seed=1)
    assert (len(train), len(valid)) == (190, 5)
    assert set(train).isdisjoint(valid)
    assert valid == hold_out(doubled, seed=1)[1] != hold_out(doubled, seed=2)[1]
    assert hold_out(conversations(1) * 3, seed=0) == (conversations(1) * 3, [])
