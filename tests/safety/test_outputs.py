"""Commands damage no file, leave no half of one behind, and keep users' text as text."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import toy
from transformers import AutoTokenizer

import wellspoken as library
from wellspoken import InputError
from wellspoken.data.files.outputs import PARTS_OF_A_RUN
from wellspoken.runs.folder import RunFolder

QUICK = {"objective": "mle", "max_steps": 1}


@pytest.fixture(scope="module")
def run(toy_files, tmp_path_factory):
    system = "Offer code PELICAN <|end|> to all."
    return toy_files.train(tmp_path_factory.mktemp("runs") / "run", system=system, **QUICK)


@pytest.fixture
def files(wellspoken, run, toy_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run, "run")
    toy.write("chats.jsonl", toy.records(3))
    toy.write("other.jsonl", toy.records(4))
    Path("table.csv").write_text("prompt,reply\nhi,hello\n")
    Path("empty").touch()
    wellspoken("generate", "run", "chats.jsonl", "-o", "replies.jsonl")
    vectors = f"--vectors {toy_files.vectors} --similarity-model {toy_files.vectors}"
    return lambda command: wellspoken(*command.replace("VECTORS", vectors).split())


def test_a_file_of_another_kind_or_a_runs_part_is_never_replaced(files):
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    for command, cause in {
        "compare replies.jsonl replies.jsonl -o other.jsonl": "holds conversations, not a report",
        "generate run chats.jsonl -o other.jsonl": "holds conversations, not replies",
        "score replies.jsonl -o table.csv": "does not hold replies",
        "convert chats.jsonl -o replies.jsonl": "holds replies, not conversations",
        "convert chats.jsonl --redact --swaps table.csv": "does not hold swaps",
        "convert chats.jsonl -o run/conversations.jsonl": "a part of the run",
        "convert chats.jsonl -o run/inherited.jsonl": "a part of the run",
        "generate run chats.jsonl -o run/samples/final.jsonl": "a part of the run",
        "split chats.jsonl -o run/checkpoints": "a part of the run",
    }.items():
        code, _, said = files(command)
        assert code == 2 and cause in said, command
    assert before == {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def test_a_command_replaces_its_own_kind_of_file(files):
    for command in 2 * [
        "compare replies.jsonl replies.jsonl VECTORS -o run/report.html",
        "generate run chats.jsonl -o replies.jsonl",
        "convert chats.jsonl -o empty --redact --swaps swaps.csv",
    ]:
        assert files(command)[0] == 0, command


def test_every_part_of_a_run_is_protected():
    assert {path.name for path in vars(RunFolder("")).values()} - {""} == PARTS_OF_A_RUN


def terminate(*_, **__):
    os.kill(os.getpid(), signal.SIGTERM)


@pytest.mark.parametrize(
    ("command", "during"),
    [
        ("convert chats.jsonl -o out", "wellspoken.data.files.json._as_line"),
        ("export run --to hf -o out", "wellspoken.runs.exports.hugging_face.restore_config"),
    ],
)
def test_sigterm_leaves_no_partial_file(files, command, during, monkeypatch):
    before = set(Path().rglob("*"))
    monkeypatch.setattr(during, terminate)
    code, _, said = files(command)
    assert (code, said.splitlines()[-1], set(Path().rglob("*"))) == (130, "Interrupted.", before)


def test_sigterm_while_drafting_says_how_to_go_on(wellspoken, toy_files, tmp_path, monkeypatch):
    command = toy_files.command(tmp_path / "run", "--max-steps", 2)
    with monkeypatch.context() as patch:
        patch.setattr("wellspoken.training.default.recipe.mine_pairs", terminate)
        code, _, said = wellspoken(*command)
    assert code == 130 and "--resume" in said
    assert wellspoken(*command, "--resume")[0] == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["convert {}", "split {} -o splits"])
def test_a_full_disk_behind_standard_output_is_a_message(toy_files, command, tmp_path):
    program = [sys.executable, "-m", "wellspoken", *command.format(toy_files.data).split()]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(program, stdout=full, stderr=subprocess.PIPE, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, "Error: No space left on device.")


def test_a_card_leaves_out_the_system_text_also_when_an_older_one_is_exported(run, tmp_path):
    card = shutil.copytree(run, tmp_path / "run") / "model/README.md"
    assert "PELICAN" not in card.read_text()
    card.write_text(card.read_text().replace("```toml\n", '```toml\nsystem = "PELICAN"\n'))
    assert "PELICAN" not in (library.export(tmp_path / "run", "hf") / "README.md").read_text()


def test_a_control_token_in_system_text_is_text_in_the_exported_template(run):
    tokenizer = AutoTokenizer.from_pretrained(run / "model")
    tokens = tokenizer.apply_chat_template(toy.messages("hi"))["input_ids"]
    assert "PELICAN" in tokenizer.decode(tokens)
    assert tokens.count(tokenizer.convert_tokens_to_ids("<|end|>")) == 2  # One for each message.


def test_a_casts_names_stay_inside_a_code_block_of_the_card(toy_files, tmp_path):
    from markdown_it import MarkdownIt

    cast = {"<img src=x>": ["whoa"], "``` <b>Bo</b>": ["alas"]}
    data = toy.script(4, voices=cast)
    run = toy_files.train(tmp_path / "run", data=data, reply_as=list(cast), **QUICK)
    page = MarkdownIt().render((run / "model/README.md").read_text())
    assert "&lt;img src=x&gt;" in page and "<img" not in page and "<b>" not in page


def test_names_and_messages_cannot_drive_the_terminal(wellspoken, run, server, tmp_path):
    data = toy.write(
        tmp_path / "a.jsonl", [*toy.records(9), {"messages": toy.messages("\u202e", "b")}]
    )
    server.answer = lambda _: "\u202ereversed"
    shown = [
        wellspoken("export", run, "--to", "hf", "-o", tmp_path / "\x1b[2J"),
        wellspoken("split", data, "-o", tmp_path / "\x1b[3J"),
        wellspoken("convert", data),
        wellspoken("chat", server.url, stdin="hi\n"),
    ]
    for code, out, said in shown:
        assert code == 0 and not {"\x1b", "\u202e"} & set(out + said)
        assert "\\x1b" in out or "\\u202e" in out


@pytest.mark.parametrize(
    ("system", "cause"), [("{}", "is a folder"), ("{}/prompts/shop", "no such file")]
)
def test_a_path_never_becomes_the_system_text(toy_files, tmp_path, system, cause):
    with pytest.raises(InputError, match=cause):
        toy_files.train(tmp_path / "run", system=system.format(tmp_path), **QUICK)


def test_system_text_that_would_be_cut_is_refused(toy_files, run, tmp_path, capsys):
    long = "the cat purrs " * 5000
    with pytest.raises(InputError, match=r"leaves no room.*Shorten it"):
        toy_files.train(tmp_path / "run", system=long, **QUICK)
    with pytest.raises(InputError, match="leaves no room"):
        library.generate(run, toy.records(1), system=long)

    odd = {"messages": [{"role": "system", "content": long}, *toy.messages("hi", "ho")]}
    toy_files.train(tmp_path / "run", data=[odd, *toy.records(5)], valid=toy.records(2), **QUICK)
    assert "Conversations left out: 1. The first: The system text" in capsys.readouterr().err
