"""Studies and what their votes add up to."""

import csv
import json
import sqlite3

import numpy as np
import pytest
import toy

from wellspoken.generation.reply import Reply
from wellspoken.studies.results import fleiss_kappa, sign_test
from wellspoken.studies.study import CRITERIA, Study


@pytest.fixture
def study(tmp_path):
    context = ("Hi.", "Hello.", toy.MARKUP)
    replies = [[Reply(context, "", f"{text} {n}") for n in range(6)] for text in ("-old", "new")]
    return Study.create(tmp_path / "votes.db", ["@plain", "ours"], replies, seed=0)


def vote(study, judge, preferred):
    """Prefer the reply that starts so, on each pair in turn; None is a tie."""
    for start in preferred:
        ballot = study.next_ballot(judge)
        side = "Tie" if start is None else "A" if ballot.left.startswith(start) else "B"
        study.vote(judge, ballot.pair, dict.fromkeys(CRITERIA, side))


def test_kappa_by_hand():
    # Agreement is (1 + 1 + 1/3 + 0) / 4 = 7/12; by chance, (4² + 2² + 6²) / 12² = 7/18.
    counts = np.array([[3, 0, 0], [0, 0, 3], [0, 1, 2], [1, 1, 1]])
    assert fleiss_kappa(counts) == pytest.approx((7 / 12 - 7 / 18) / (1 - 7 / 18))
    assert fleiss_kappa(np.vstack([counts, [0, 1, 0], [0, 0, 0]])) == fleiss_kappa(counts)
    # Two votes and three: agreement (1 + 1/3) / 2; shares of 2/3 and 1/3, so 5/9 by chance.
    assert fleiss_kappa(np.array([[2, 0, 0], [1, 0, 2]])) == pytest.approx(0.25)
    assert fleiss_kappa(np.array([[0, 0, 2], [0, 0, 2]])) is None
    assert fleiss_kappa(np.eye(3)) is None


def test_the_sign_test_counts_each_pair_once():
    counts = np.array([[0, 0, 3]] * 4 + [[1, 0, 2], [2, 1, 0], [1, 1, 1]])
    assert sign_test(counts) == pytest.approx(2 * (1 + 6) / 2**6)


def test_each_judge_sees_each_system_on_each_side_equally_often(study):
    def sides(judge):
        for _ in study.pairs:
            yield study.next_ballot(judge).left.startswith("new")
            vote(study, judge, [None])

    first, second = list(sides("one")), list(sides("two"))
    assert sum(first) == sum(second) == 3 and first != second
    assert study.next_ballot(" ONE ") is None


def test_votes_are_counted_for_the_system_whichever_side_it_was_on(wellspoken, study, tmp_path):
    vote(study, "one", ["new", "new", "new", "-old", None, "new"])
    vote(study, "=two", ["new", "-old"])
    files = ["--pairs", tmp_path / "pairs.jsonl", "--csv", tmp_path / "votes.csv"]

    found = json.loads(wellspoken("votes", study.path, "--json", *files)[1])

    assert found["judges"] == {"=two": 2, "one": 6}
    expected = {"win": 62.5, "loss": 25, "tie": 12.5, "kappa": -1 / 3, "p": 2 * (1 + 4) / 2**4}
    assert found["criteria"] == {name: pytest.approx(expected) for name in CRITERIA}
    assert "62.5" in wellspoken("votes", study.path)[1]
    pairs = list(map(json.loads, (tmp_path / "pairs.jsonl").read_text().splitlines()))
    assert [pair["chosen"][0]["content"] for pair in pairs] == ["new 0", "new 2", "-old 3", "new 5"]
    assert pairs[0]["prompt"] == toy.messages("Hi.", "Hello.", toy.MARKUP)
    with (tmp_path / "votes.csv").open(encoding="utf-8-sig", newline="") as file:
        header, first, *others = csv.reader(file)
    assert header[-2:] == ["'@plain", "ours"] and len(others) == 31
    context = f"Hi.\nHello.\n{toy.MARKUP}"
    assert first == ["'=two", "1", "coherence", "ours", context, "'-old 0", "new 0"]


def test_a_file_that_is_not_this_study_is_refused_and_left_alone(wellspoken, study, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine " * 99)
    for arguments, message in [
        (["votes", tmp_path / "none.db"], "no such file"),
        (["playground", "--judge", tmp_path / "thesis.txt"], "Cannot use"),
        (["playground", "a", "b", "--judge", study.path], "compares @plain with ours"),
        (["playground", "a", "--judge", tmp_path / "new.db"], "takes two"),
        (["votes", study.path, "--csv", study.path], "is the file being read"),
    ]:
        code, _, err = wellspoken(*arguments)
        assert code == 2 and message in err
    assert (tmp_path / "thesis.txt").read_text() == "mine " * 99
    sqlite3.connect(study.path).execute("PRAGMA user_version = 2")
    assert "Upgrade wellspoken" in wellspoken("votes", study.path)[2]
