import gzip
import json
import subprocess
import sys

import pytest

import wellspoken
from wellspoken.data import json_lines, write_json_lines
from wellspoken.errors import InputError

SCRIPT = "Ana: Café open?\nBen: Till six.\n"


def convert(*arguments, python_flags=(), **keywords):
    command = [sys.executable, *python_flags, "-m", "wellspoken", "convert", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **keywords)


def test_results_go_to_standard_output_and_notes_to_standard_error(write):
    result = convert(write("a.txt", SCRIPT))
    assert json.loads(result.stdout) == {
        "messages": [
            {"role": "user", "content": "Café open?", "name": "Ana"},
            {"role": "assistant", "content": "Till six.", "name": "Ben"},
        ],
        "both_sides": True,
    }
    assert "Read 1 conversation with 1 reply" in result.stderr


def test_reading_flags_reach_the_reader(write, tmp_path):
    table = write("a.csv", "act,scene,who,said\n1,1,Ana,Tea?\n1,1,Ben,No.\n1,2,Ana,Gone.\n")
    flags = "--speaker-column who --text-column said --reply-as Ben"
    flags += " --conversation-column act --conversation-column scene"
    result = convert(table, *flags.split(), "-o", tmp_path / "out.jsonl.gz")
    record = json.loads(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()))
    assert [message["role"] for message in record["messages"]] == ["user", "assistant"]
    assert "Conversations without a reply, skipped: 1" in result.stderr


def test_a_pipe_is_read():
    assert "Till six." in convert("/dev/stdin", input=SCRIPT).stdout


def test_nothing_heavy_is_imported(write):
    result = convert(write("a.csv", "prompt,reply\na,b\n"), python_flags=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "wellspoken.data.files.tables" in imported
    assert imported.isdisjoint({"torch", "transformers", "pyarrow", "openpyxl", "datasets"})


def test_text_cannot_drive_the_terminal(write):
    result = convert(write("a.csv", "speaker,text\n\x1b[2JAna,\x9b2Ja\nBen,\x1b[2Jb\n"))
    assert not {"\x1b", "\x9b"} & set(result.stdout + result.stderr)
    assert json.loads(result.stdout)["messages"][0]["content"] == "\x9b2Ja"


def test_mistakes_exit_2_and_overwrite_nothing(write, tmp_path):
    earlier = '{"messages": []}'
    good, kept = write("a.txt", SCRIPT), write("kept.jsonl", earlier)
    for data, output, cause in [
        (write("bad.jsonl", "{oops"), kept, "bad.jsonl, line 1"),
        (good, good, "is the file being read"),
        (good, tmp_path / "missing" / "out.jsonl", "there is no folder"),
    ]:
        result = convert(data, "-o", output)
        assert result.returncode == 2
        assert cause in result.stderr and "Traceback" not in result.stderr
    assert (kept.read_text(), good.read_text("utf-8")) == (earlier, SCRIPT)


def test_an_interrupted_write_leaves_the_earlier_file_alone(write, tmp_path):
    def records():
        yield {"reply": "half"}
        raise KeyboardInterrupt

    path = write("out.jsonl", "earlier")
    with pytest.raises(KeyboardInterrupt):
        write_json_lines(records(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_json_lines_numbers_lines_and_names_a_missing_file(write, tmp_path):
    assert list(json_lines(write("a.jsonl", '\n"a\u2028b"\n\n[]'))) == [(2, "a\u2028b"), (4, [])]
    with pytest.raises(InputError, match=r"Cannot read .*nothing\.jsonl"):
        list(json_lines(tmp_path / "nothing.jsonl"))


def test_python_converts_as_the_command_does(tmp_path):
    (tmp_path / "chats.csv").write_text("who,said\nAnn,Hello there\nBob,Good morning\n")
    columns = {"speaker_column": "who", "text_column": "said", "reply_as": "Bob"}
    assert wellspoken.convert(tmp_path / "chats.csv", tmp_path / "out.jsonl", **columns) == 1
    last = json.loads((tmp_path / "out.jsonl").read_text())["messages"][-1]
    assert (last["role"], last["content"]) == ("assistant", "Good morning")
