"""The guide's targets, against values worked out by hand and against stock `transformers`."""

from random import Random

import pytest
import torch
import toy

from wellspoken.data import Message, Prompt, pairs_of
from wellspoken.data.preferences import Preference, read_preferences
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.models.backbone import Backbone
from wellspoken.rendering.batch import collate
from wellspoken.rendering.examples import Example
from wellspoken.training.default.guide import Guide, GuidedDpo, GuideSettings, guided_examples
from wellspoken.training.default.pair_mining import negative_sample
from wellspoken.training.objective import Progress, Setup, Split

A, B, C = 60, 61, 62
E = torch.e
OFF = {"echo": 0, "repeat": 0, "stop": 0, "temperature": 1}


def setup_of(family="llama"):
    renderer = toy.renderer(family)
    examples = [Example.of([A], renderer.reply("the 7"))]
    return Setup(Backbone(toy.model(family)), renderer, examples)


def shares(seeing, blind=None, history=(C,), said=0, **settings):
    """From the probabilities of a few tokens to their shares."""
    rows = torch.full((2, 1, 400), 1e-9)
    for row, given in zip(rows, (seeing, blind or seeing), strict=True):
        row[0, list(given)] = torch.tensor(list(given.values()))
    guide = Guide(GuideSettings(**OFF | settings), setup_of())
    tokens, found = guide.targets(*rows.log(), torch.tensor([history]), torch.tensor([said]))
    return [float(found[tokens == token]) for token in seeing]


def normalised(*weights):
    return pytest.approx([weight / sum(weights) for weight in weights], 1e-4)


def test_what_the_last_message_makes_likelier_overtakes_a_habit():
    assert shares({A: 0.6, B: 0.4}, {A: 0.8, B: 0.2}) == normalised(0.6 * 0.75, 0.4 * 2)


def test_a_gain_is_bounded_and_lifts_no_implausible_token():
    found = shares({A: 0.8, B: 0.15, C: 0.05}, {A: 0.8, B: 1e-6, C: 1e-6}, largest_gain=1)
    assert found == normalised(0.8, 0.15 * E, 0)


def test_an_echo_and_a_repeat_are_lowered_and_gain_nothing():
    even, surprising = {A: 0.5, B: 0.5}, {A: 0.01, B: 0.5}
    echo = {"history": (70, 71, 72, A, 70, 71, 72), "said": 3}
    assert shares(even, surprising, **echo, echo=1) == normalised(1 / E, 1)
    repeat = {"history": (70, A, 70), "repeat": 2}
    assert shares(even, surprising, **repeat, said=3) == normalised(1 / E**2, 1)
    assert shares(even, **repeat, said=1) == normalised(1, 1)


def test_a_number_may_be_copied():
    renderer = toy.renderer("llama")
    (seven,) = (t for t in renderer.reply("the 7") if "7" in renderer.text_of([t]))
    history = (70, 71, 72, seven, 70, 71, 72)
    assert shares({seven: 0.5, B: 0.5}, None, history, 7, echo=2, repeat=2) == normalised(1, 1)


def test_stopping_is_helped_only_at_the_length_of_peoples_replies():
    renderer = toy.renderer("llama")
    even, usual = {renderer.stop_token: 0.5, B: 0.5}, len(renderer.reply("the 7"))
    assert shares(even, said=usual, stop=1, temperature=0.5) == normalised(E**2, 1)
    assert shares(even, said=usual - 1, stop=1) == normalised(1, 1)


@pytest.mark.parametrize("family", ["llama", "soft-capped", "t5"])
def test_the_loss_is_the_divergence_from_two_stock_readings_of_each_draft(family):
    setup, (asked, told) = setup_of(family), toy.exchange("cat")
    model, renderer = setup.backbone.model.eval(), setup.renderer
    prompts = [toy.messages(asked), toy.messages(asked, told, "the dog")]
    stored = [{"prompt": p, "chosen": told, "rejected": "dog", "draft": toy.DULL} for p in prompts]
    pairs = read_preferences(list(map(Preference.as_record, read_preferences(stored))))
    split = Split((), setup.examples, renderer, 128, True, setup.backbone.packs)
    settings = GuideSettings(**OFF, weight=0.5, largest_gain=99, plausible=1e-9)
    objective = GuidedDpo(setup, beta=0.1, nll_weight=0, guide=settings)
    batch = collate(guided_examples(pairs, split))

    def reading(messages):
        prompt, draft = renderer.prompt(messages, 99).tokens, renderer.reply(toy.DULL)
        if renderer.encoder_decoder:
            logits = model(input_ids=torch.tensor([prompt]), labels=torch.tensor([draft])).logits
        else:
            logits = model(input_ids=torch.tensor([prompt + draft])).logits[:, len(prompt) - 1 : -1]
        return logits[0].log_softmax(1)

    expected = 2 * torch.tensor(2.0).log()  # The contrast, before the model has moved.
    for messages, _ in (each.prompt for each in pairs):
        seeing, tokens = reading(messages).topk(32)
        blind = reading((*messages[:-1], Message("user", "..."))).gather(1, tokens)
        wanted = (2 * seeing - blind).softmax(1)
        expected += 0.5 * (wanted * (wanted.log() - seeing)).sum()
    found = objective(setup.backbone, batch, Progress(0, 1)).loss
    assert found.item() == pytest.approx(expected.item(), 1e-4)


def test_a_negative_sample_is_the_last_message_an_earlier_reply_or_anothers_but_never_the_persons():
    pairs = pairs_of(
        toy.conversations([{"messages": toy.messages("q", r)} for r in ("No!", "far")])
    )
    context = Message("user", "one"), Message("assistant", "earlier"), Message("user", "last")
    query = Query(Prompt(context), Message("assistant", "no"))
    reply, random = Reply.of(query, Completion(query.reference)), Random(0)
    assert {negative_sample(reply, pairs, random) for _ in range(50)} == {
        "last",
        "earlier",
        "far",
        None,
    }
