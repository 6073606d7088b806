"""DPO on samples that differ in an attribute."""

import json

import numpy as np
import pytest
import toy

import wellspoken
from wellspoken.data.conversation import Exchange
from wellspoken.data.preferences import read_preferences
from wellspoken.metrics.attributes.bins import Scorers
from wellspoken.research.attribute.pairs import best_and_worst

SAMPLES = np.array([[0.0, 5, 1], [2, 5, 0], [1, 5, 3]])


@pytest.mark.parametrize(
    ("draft", "places"),
    [([-1, 0, 0], (1, 0)), ([0, 0, -1], (2, 1)), ([-1, -9, 0], (1, 0))],
    ids=["first", "last", "not one in which all are alike"],
)
def test_the_router_takes_the_attribute_that_the_draft_lacks_most(draft, places):
    assert best_and_worst(np.array(draft), SAMPLES) == places


@pytest.mark.parametrize("samples", [SAMPLES[:0], SAMPLES[:1], SAMPLES[[0, 0]]])
def test_samples_that_do_not_differ_give_no_pair(samples):
    assert best_and_worst(np.zeros(3), samples) is None


def test_the_chosen_sample_has_more_of_the_attribute_and_training_comes_to_prefer_it(
    toy_files, tmp_path
):
    chats = toy.mostly_dull()
    settings = {"attributes": ["specificity"], "temperature": 1, "likelihood_share": 0.95}
    options = {"max_steps": 100, "save_steps": 100, "learning_rate": 5e-3, "batch_size": 8}
    options |= {"objective": "attribute-pairs", "valid": chats[:4], "settings": settings}
    run = wellspoken.train(chats, toy_files.model("llama"), tmp_path, **options)

    pairs = read_preferences(run / "preferences/attribute-pairs.jsonl")
    scorers = Scorers.fit(toy.conversations(chats), ["specificity"])
    chosen, rejected = (
        scorers.score([Exchange((), pair[side].content) for pair in pairs]) for side in (1, 2)
    )
    assert len(pairs) > 5 and (chosen > rejected).all()
    log = map(json.loads, (run / "logs/attribute-pairs.jsonl").read_text().splitlines())
    assert [row for row in log if "eval_contrast_loss" in row][-1]["eval_contrast_loss"] < np.log(2)
