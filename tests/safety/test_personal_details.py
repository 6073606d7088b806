"""Where a customer's details may go, and where they may not. The chats are model-written."""

import csv
import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest
import toy

import wellspoken as library
from wellspoken import InputError, ReadOptions
from wellspoken.data.corpus import is_redacted
from wellspoken.generation.systems.server import Server
from wellspoken.runs.folder import RunFolder

CARD, EMAIL, PHONE, NAME = "4111 1111 1111 1111", "ro.quill@postbox.net", "415-236-0184", "Quillon"
DETAILS = (CARD, EMAIL, PHONE, NAME)
HELP_LINE, TICKET = "1-800-326-5537", "zebra-lamp"


def chat(number):
    asked = f"{toy.OPENERS[number % 4]} {list(toy.FACTS)[number % 6]}"
    said = [f"my name is Rosalind {NAME}", f"card {CARD}", f"mail {EMAIL}", f"call {PHONE}", TICKET]
    told = said[number % 5]
    return {"messages": toy.messages(told, f"noted: {told}", asked, f"ring us on {HELP_LINE}")}


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    return toy.write(tmp_path_factory.mktemp("desk") / "chats.jsonl", map(chat, range(30)))


@pytest.fixture
def train(toy_files, chats, tmp_path):
    def run(out, model="llama", **options):
        quick = {} if "config" in options else {"objective": "mle", "max_steps": 2}
        return toy_files.train(tmp_path / out, model, **{"data": chats} | quick | options)

    return run


def found_in(*places, among=DETAILS):
    files = [file for place in places for file in (place, *place.rglob("*")) if file.is_file()]
    assert files
    return {text for file in files for text in among if text.encode() in file.read_bytes()}


def recipe_of(run):
    return tomllib.loads((run / "recipe.toml").read_text())


def test_a_default_run_holds_no_detail_but_the_firms_own(train, tmp_path, monkeypatch):
    monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / "cache"))
    pairs = [{"prompt": f"mail {EMAIL}", "chosen": f"sent to {EMAIL}", "rejected": "no"}]
    run = train("run", objective="ranked", preferences=pairs)
    exported = library.export(run, "hf")

    assert not found_in(run, exported, tmp_path / "cache")
    assert HELP_LINE in (run / "conversations.jsonl").read_text()
    assert "swapped" in (exported / "README.md").read_text()


def test_an_objective_for_ones_own_trainer_redacts_too(chats):
    tokenizer = toy.tokenizer()
    learner = library.WithObjective(
        toy.model("llama"), tokenizer, chats, total_batches=1, objective="mle"
    )
    text = " ".join(tokenizer.decode(each.tokens.tolist()) for each in learner.examples)
    assert HELP_LINE in text and not any(detail in text for detail in DETAILS)


def test_no_redact_opts_out_and_says_what_that_means(wellspoken, toy_files, chats, tmp_path):
    command = toy_files.command(tmp_path / "run", "--objective", "mle", "--max-steps", 1)
    code, _, said = wellspoken(command[0], chats, *command[2:], "--no-redact")

    assert code == 0 and "Not redacted" in said
    assert found_in(tmp_path / "run") == set(DETAILS)
    assert "may not have been redacted" in (tmp_path / "run/model/README.md").read_text()


def test_a_data_set_by_name_is_redacted_only_on_request(chats):
    by_default, asked = ReadOptions(redact="auto"), ReadOptions(redact=True)
    assert is_redacted(chats, by_default) and is_redacted([], by_default)
    assert not is_redacted("dailydialog", by_default) and is_redacted("dailydialog", asked)


def test_a_run_that_is_repeated_resumed_or_continued_reads_as_it_did(train, tmp_path):
    first = train("first", redact_patterns=[TICKET], keep=[PHONE], reply_as="assistant")
    again = train("again", config=first / "recipe.toml")
    later = train(
        "later", shutil.copytree(first / "model", first / "plain"), data=[chat(4), chat(3), chat(9)]
    )

    stored = [(run / "conversations.jsonl").read_text() for run in (first, again)]
    assert stored[0] == stored[1] and train("first", resume=True) == first
    assert found_in(later / "conversations.jsonl", among=[TICKET, HELP_LINE]) == {HELP_LINE}
    assert PHONE in recipe_of(later)["keep"] and recipe_of(later)["reply_as"] == "assistant"
    assert not found_in(first / "model", among=[TICKET, PHONE])


def test_a_layout_that_the_new_data_lacks_is_not_inherited(train, capsys):
    first = train("first", data=toy.script(6), reply_as="Ada")
    assert "reply_as" not in recipe_of(train("later", first))
    assert "Not taken over" in capsys.readouterr().err


def test_a_run_from_an_unredacted_one_copies_no_original(train, capsys):
    first = train("first", redact=False)
    later = train("later", first, data=toy.records(5))

    assert not found_in(later) and "weights have seen the originals" in capsys.readouterr().err
    assert len(RunFolder(later).training_conversations()) > 25
    assert "an earlier run's conversations may not" in (later / "model/README.md").read_text()
    with pytest.raises(InputError, match="redact was False and is now True"):
        train("first", redact=True, resume=True)


def test_the_swaps_are_listed_on_request_and_never_in_the_run(train, tmp_path):
    train("run", swaps=tmp_path / "swaps.csv")
    rows = csv.DictReader((tmp_path / "swaps.csv").read_text("utf-8-sig").splitlines())

    assert {CARD, EMAIL, PHONE} <= {row["original"] for row in rows}
    with pytest.raises(InputError, match="holds the real details"):
        train("other", swaps=tmp_path / "other/swaps.csv")


@pytest.fixture
def replies(tmp_path):
    """Two systems' replies to the same prompts."""

    def file(name, wording):
        lines = [
            {"context": [told], "reference": f"the cat has {told}", "reply": wording.format(told)}
            | {"id": f"case-{n}", "customer": {"email": EMAIL}}
            for n, told in enumerate([f"card {CARD}", f"mail {EMAIL}", f"call {PHONE}"])
        ]
        return toy.write(tmp_path / name, lines)

    return file("old.jsonl", "so {} it is"), file("new.jsonl", f"got {{}} and {CARD}")


@pytest.fixture
def vectors(toy_files):
    return "--vectors", toy_files.vectors, "--similarity-model", toy_files.vectors


def test_score_redacts_every_field_of_a_replies_file_alike(wellspoken, replies):
    out = wellspoken("score", replies[0], "--redact")[1]
    lines = list(map(json.loads, out.splitlines()))

    assert not any(detail in out for detail in DETAILS)
    assert [line["id"] for line in lines] == ["case-0", "case-1", "case-2"]
    assert all(line["reply"] == f"so {line['context'][0]} it is" for line in lines)


@pytest.mark.parametrize("with_data", [False, True])
def test_compare_redacts_replies_files(wellspoken, replies, vectors, server, tmp_path, with_data):
    lines = map(json.loads, replies[0].read_text().splitlines())
    chats = [{"messages": toy.messages(*line["context"], line["reference"])} for line in lines]
    data = ["--data", toy.write(tmp_path / "test.jsonl", chats)] * with_data
    report = tmp_path / "report.html"

    command = "compare", *replies, server.url, *data, *vectors, "--redact", "-o", report
    code, _, said = wellspoken(*(each for each in command if with_data or each != server.url))

    assert code == 0, said
    assert not found_in(report) and "it is" in report.read_text()
    assert not any(detail in json.dumps(server.requests) for detail in DETAILS)


def test_votes_redacts_what_it_exports(wellspoken, replies, tmp_path):
    from wellspoken.comparison.votes.study import CRITERIA, Study
    from wellspoken.generation.replies_file import read_replies

    study = Study.create(tmp_path / "votes.db", ["a", "b"], list(map(read_replies, replies)), 0)
    study.vote("one", 0, dict.fromkeys(CRITERIA, "A"))
    pairs, table = tmp_path / "pairs.jsonl", tmp_path / "votes.csv"

    wellspoken("votes", study.path, "--pairs", pairs, "--csv", table, "--redact")
    assert not found_in(pairs, table)
    wellspoken("votes", study.path, "--pairs", pairs, "--csv", table)
    assert found_in(pairs) == found_in(table) == {CARD}


@pytest.mark.parametrize(
    ("is_remote", "flags", "sent"),
    [(True, [], False), (True, ["--no-redact"], True), (False, [], True)],
)
def test_a_judge_on_another_machine_is_sent_no_detail(
    wellspoken, replies, vectors, server, monkeypatch, is_remote, flags, sent
):
    monkeypatch.setattr(Server, "is_remote", is_remote)
    server.answer = lambda _: "3"

    wellspoken("score", replies[1], "--judge-model", server.url, *flags)
    wellspoken("compare", *replies, *vectors, "--judge-model", server.url, *flags)

    asked = json.dumps(server.requests)
    assert len(server.requests) == 3 + 2 * 3
    assert [detail in asked for detail in (CARD, EMAIL, PHONE)] == [sent] * 3


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_what_quotes_conversations_is_private_and_the_model_is_not(
    wellspoken, train, chats, replies, vectors, tmp_path, monkeypatch, request
):
    before = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(before))
    monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / "out/cache"))
    run, out = train("out/run", objective="ranked", lora=True), tmp_path / "out"
    wellspoken("export", run, "--to", "hf", "--out", out / "hf")
    wellspoken("convert", chats, "-o", out / "chats.jsonl")
    wellspoken("split", chats, "-o", out / "splits")
    wellspoken("generate", run, chats, "--limit", 2, "-o", out / "replies.jsonl")
    wellspoken("compare", *replies, *vectors, "--train", run, "-o", out / "report.html")

    modes = {file: file.stat().st_mode & 0o777 for file in out.rglob("*") if file.is_file()}
    del modes[run / ".lock"]
    shared = {file for file in modes if file.parent.name in ("model", "adapter", "hf")}
    assert {modes[file] for file in shared} == {0o644}
    assert {modes[file] for file in modes.keys() - shared} == {0o600}
    assert {Path("cache"), Path("splits"), Path("report.html")} <= {
        Path(file.relative_to(out).parts[0]) for file in modes
    }
