"""The example of docs/how-to/extend.md, installed and typed as the page says."""

import json
import re
import shlex
import sys
from math import log
from pathlib import Path

import pytest
import toy

from wellspoken import InputError
from wellspoken.data.formats.registry import FORMATS
from wellspoken.extending import Scorer, Settings, add_attribute, add_objective
from wellspoken.judges.registry import JUDGES
from wellspoken.metrics.attributes.bins import ATTRIBUTES
from wellspoken.training.objectives import OBJECTIVES

GUIDE = (Path(__file__).parents[1] / "docs" / "how-to" / "extend.md").read_text()
MODULE, ENTRY_POINT, COMMANDS = re.findall(r"```\w+\n(.*?)```", GUIDE, re.DOTALL)


def uninstall():
    sys.modules.pop("shop_style", None)
    OBJECTIVES.pop("smoothed", None)
    ATTRIBUTES.pop("brevity", None)
    JUDGES.pop("polite", None)
    FORMATS[:] = [each for each in FORMATS if each.name != "faq"]


@pytest.fixture
def typed(wellspoken, toy_files, tmp_path, monkeypatch):
    """Install the example, and give a way to run one of the page's commands."""
    (tmp_path / "shop_style.py").write_text(MODULE)
    (facts := tmp_path / "shop_style-1.dist-info").mkdir()
    (facts / "METADATA").write_text("Name: shop_style\nVersion: 1\n")
    (facts / "entry_points.txt").write_text(re.sub(r'project\.entry-points\.|"', "", ENTRY_POINT))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(number):
        ours = {"chats.jsonl": toy_files.data, "M": toy_files.model("llama")}
        words = [ours.get(word, word) for word in shlex.split(COMMANDS.splitlines()[number])[1:]]
        small = "--max-steps", 100, "--learning-rate", 5e-3, "--vectors", toy_files.vectors
        code, _, notes = wellspoken(*words, *small, "--precision", "float32")
        assert code == 0, notes
        folder = Path(words[words.index("--out") + 1])
        entries = map(json.loads, next(folder.glob("logs/*.jsonl")).read_text().splitlines())
        return folder, [entry for entry in entries if "eval_nll" in entry][-1]

    yield run
    uninstall()


def test_an_added_objective_trains_and_its_run_replies_without_it(typed):
    import wellspoken

    run, validated = typed(0)
    # Smoothing leaves the right token 0.7 at most.
    assert -log(0.71) < validated["eval_nll"] < 1
    uninstall()
    assert wellspoken.load(run).reply("how is the bee") == "the bee makes sweet honey"


def test_an_added_attribute_is_learnt_routed_and_reported(typed, wellspoken, toy_files):
    run, validated = typed(1)
    assert validated["eval_balanced_accuracy/brevity"] > 0.9
    assert validated["eval_router/brevity"] > 0

    chats = Path("one.jsonl")
    chats.write_text('{"prompt": "how is the fox", "completion": "the fox is fine"}')
    vectors = "--vectors", toy_files.vectors, "--similarity-model", toy_files.vectors
    code, scores, notes = wellspoken("evaluate", run, chats, *vectors, "--json")
    assert code == 0, notes
    assert json.loads(scores)["human_brevity"] == pytest.approx(1 / 5)


def test_an_added_judge_scores_and_an_added_format_is_recognised(typed, wellspoken):
    lines = [{"context": "hi", "reply": reply} for reply in ("Come in, please.", "Come in.")]
    toy.write("replies.jsonl", lines)
    Path("faq.csv").write_text("Shopper said,Shop said\nOpen today?,Until six.\n")

    scored, converted = (wellspoken(*line.split()[1:])[1] for line in COMMANDS.splitlines()[2:])

    assert [json.loads(line)["quality"] for line in scored.splitlines()] == [1.0, 0.5]
    assert json.loads(converted)["messages"] == toy.messages("Open today?", "Until six.")


def test_a_weight_for_an_attribute_that_nobody_added_is_refused(toy_files, tmp_path):
    with pytest.raises(InputError, match=r"Unknown recipe key 'settings\.weights\.brevity'"):
        toy_files.train(tmp_path, objective="attribute", settings={"weights": {"brevity": 1}})


@pytest.mark.parametrize(
    ("add", "name", "kind"),
    [
        (add_objective, "mle", Settings),
        (add_attribute, "character", Scorer),
        (add_attribute, "length", Scorer),
    ],
)
def test_our_own_names_cannot_be_taken(add, name, kind):
    with pytest.raises(InputError, match="Choose another name"):
        add(name, kind)
