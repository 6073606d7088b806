"""What a stage decides for itself, and what every validation gives whatever the objective."""

import json

import pytest
import torch
import toy

import wellspoken
from wellspoken import InputError
from wellspoken.data import Conversation, Message
from wellspoken.extending import Objective, Outcome, Settings, Stage
from wellspoken.generation.replies_file import read_replies
from wellspoken.generation.reply import Reply
from wellspoken.models.likelihood import reply_log_probs
from wellspoken.models.loading import load_model
from wellspoken.rendering.examples import render
from wellspoken.research.baselines.own_replies import prompts_of, write
from wellspoken.training import samples
from wellspoken.training.health import health_warnings
from wellspoken.training.mle import Mle
from wellspoken.training.objectives import OBJECTIVES
from wellspoken.training.samples import TimeBudget


@pytest.fixture
def train(toy_files, tmp_path, monkeypatch):
    """Train by an objective that has these stages."""

    def train(*stages, **options):
        class Given(Settings):
            def stages(self):
                return list(stages)

        monkeypatch.setitem(OBJECTIVES, "given", Given)
        return toy_files.train(tmp_path / "run", objective="given", **{"max_steps": 2} | options)

    return train


def validations(run, stage):
    log = map(json.loads, (run / "logs" / f"{stage}.jsonl").read_text().splitlines())
    return [entry for entry in log if any(key.startswith("eval_") for key in entry)]


class Terse(Objective):
    """Samples replies, and makes the longer of each two less likely."""

    def __init__(self, setup):
        super().__init__()
        self.sampler = setup.sampler

    def forward(self, backbone, batch, progress):
        prompts = prompts_of(batch, [0] * 8)
        own = write(self.sampler, prompts, temperature=1)
        lengths = torch.tensor(list(map(len, own))).float()
        loss = (reply_log_probs(backbone, prompts, own) * (lengths - lengths.mean())).sum()
        return Outcome(loss, {"tokens": (lengths.sum(), len(own))})


def test_an_objective_that_samples_needs_one_class_and_one_line(train, toy_run, capsys):
    stage = Stage("terse", Terse, selects_by="tokens")
    run = train(stage, family=toy_run, max_steps=4, save_steps=2, valid=toy.records(1))
    first, last = validations(run, "terse")
    assert {"eval_tokens", "eval_nll"} <= first.keys() and first["eval_nll"] != last["eval_nll"]
    assert "the best by tokens" in capsys.readouterr().err


def test_a_stage_builds_its_own_examples_for_a_side_model_that_later_stages_get(train):
    def only_honey(split):
        return split.render([Conversation((Message("user", "a"), Message("assistant", "honey")))])

    given = []
    run = train(
        Stage("a.1", lambda _: Mle(), make_examples=only_honey, side_model="sweet"),
        Stage("a.2", lambda setup: given.extend(setup.side_models) or Mle(), share=0.1),
        max_steps=20,
        learning_rate=0.01,
    )
    assert given == ["sweet"] and validations(run, "a.2")[-1]["step"] == 2
    assert wellspoken.load(run / "sweet").reply("a") == "honey" != wellspoken.load(run).reply("a")


@pytest.mark.parametrize(
    "names", [("a", "A"), ("a", "a.safetensors"), ("a", "../b"), ("..", "b"), ("preferences",)]
)
def test_stages_whose_files_would_collide_are_refused(train, tmp_path, names):
    with pytest.raises(InputError, match="a name of its own"):
        train(*(Stage(name, lambda _: Mle()) for name in names))
    assert not (tmp_path / "run").exists()


def test_selecting_by_a_figure_that_is_never_reported_names_it(train):
    with pytest.raises(InputError, match="'wit', which its objective never reports"):
        train(Stage("a", lambda _: Mle(), selects_by="wit"))


@pytest.mark.parametrize("family", ["llama", "soft-capped"])
def test_plain_likelihood_is_logged_beside_the_margins(toy_files, tmp_path, family):
    valid = toy.records(1)
    run = toy_files.train(tmp_path / "run", family, max_steps=2, valid=valid)

    (example,) = render(toy.conversations(valid), toy.renderer(), 128).examples
    tokens = torch.tensor(example.tokens)[None].long()
    labels = torch.full_like(tokens, -100)
    for span in example.spans:
        labels[0, span.start : span.end] = tokens[0, span.start : span.end]
    (logged,) = validations(run, "wellspoken")
    expected = load_model(run / "model")(tokens, labels=labels).loss.item()
    assert logged["eval_nll"] == pytest.approx(expected, 1e-4) != logged["eval_margin_loss"]


def test_each_validation_answers_the_same_prompts_and_a_dull_run_says_so(
    toy_files, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(samples, "_GRACE_SECONDS", 999)  # However busy the machine is.
    chats = [{"messages": toy.messages(f"cat {n}", toy.DULL)} for n in range(9)]
    options = {"max_steps": 30, "save_steps": 10, "learning_rate": 0.01}
    options["valid"] = [
        {"messages": toy.messages(f"cat {n}", f"{toy.DULL} {n}") * 2} for n in range(12)
    ]
    run = toy_files.train(
        tmp_path / "run", data=chats, objective="mle", sample_tokens=20, **options
    )

    files = {file.stem: read_replies(file) for file in (run / "samples").iterdir()}
    assert files.keys() == {"likelihood-10", "likelihood-20", "likelihood-30", "final"}
    prompts = [reply.query for reply in files["final"]]
    assert all([r.query for r in replies][:4] == prompts[:4] for replies in files.values())
    assert len({query.conversation for query in prompts[:8]}) == 8
    assert f"validation replies are the same, '{toy.DULL}'" in capsys.readouterr().err


def test_replies_get_only_their_share_of_the_time():
    now = [0.0]
    budget = TimeBudget(lambda: now[0])
    now[0] = 108.0
    budget.spend(since=100, prompts=4)
    assert budget.affordable(0.1) == 1  # 10.8 seconds less 8, at 2 a prompt
    now[0] = 400.0
    assert budget.affordable(0.1) == 16


def test_validations_that_come_too_often_skip_their_replies(toy_files, tmp_path, monkeypatch):
    monkeypatch.setattr(
        TimeBudget, "spend", lambda self, *_: vars(self).update(spent=1e6, seconds_per_prompt=1)
    )
    run = toy_files.train(tmp_path / "run", objective="mle", max_steps=3, save_steps=1)
    assert {file.stem for file in (run / "samples").iterdir()} == {"likelihood-1", "final"}


VARIED = [f"the {animal} {fact}" for animal, fact in toy.FACTS.items()]


@pytest.mark.parametrize(
    ("said", "people", "warning"),
    [
        (VARIED, VARIED, None),
        (["", " ", *VARIED[2:]], VARIED, "2 of 6 validation replies are empty"),
        (
            ["I am sorry. I am sorry.", "no " * 9, *VARIED[2:]],
            VARIED,
            "2 of 6 validation replies loop",
        ),
        (["Hey!", "hey", "Hey!", *VARIED[3:]], VARIED, "3 of 6 validation replies are the same"),
        (["Hey!"] * 4 + VARIED[4:], ["Hey."] * 3 + VARIED[3:], None),
    ],
)
def test_a_failure_is_named_only_where_people_do_not_do_the_same(said, people, warning):
    found = list(health_warnings([Reply((), *each) for each in zip(people, said, strict=True)]))
    assert [text.startswith(warning) for text in found] == ([True] if warning else [])
