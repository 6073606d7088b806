import logging
import subprocess
import sys

import pytest

from wellspoken.terminal import note


def test_a_note_is_shown_once_harmlessly_and_by_the_first_process_only(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])
    note("100%s \x1b[2J")
    monkeypatch.setenv("RANK", "1")
    note("again")
    assert capsys.readouterr() == ("", "100%s \\x1b[2J\n")


@pytest.mark.parametrize(
    ("setting", "output"),
    [("setLevel('WARNING')", ""), ("handlers = [logging.StreamHandler(sys.stdout)]", "hi\n")],
)
def test_notes_can_be_silenced_or_redirected_before_the_first_import(setting, output):
    program = f"import logging, sys; logging.getLogger('wellspoken').{setting}\n"
    program += "from wellspoken.terminal import note; note('hi')"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (output, "")
