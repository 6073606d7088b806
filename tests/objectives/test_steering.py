"""The `wellspoken` objective's teacher, against values worked out by hand and by a plain loop."""

from math import inf, log

import pytest
import torch
import toy

from wellspoken.models.batch import NO_TOKEN, collate
from wellspoken.objectives.steering import Choice, Steering, Vocabulary

STOP, THE, CAT, DOG, OWL = range(5)
VOCABULARY = Vocabulary(
    surprisal=torch.tensor([2.0, 1.0, 4.0, 5.0, 8.0]),
    is_content=torch.tensor([False, False, True, True, True]),
    stop_token=STOP,
)
NEUTRAL = dict.fromkeys(Steering.__dataclass_fields__, 0.0) | {"plausibility": 1e-9}


def scores(context=(), reply=(), logits=(0, 0, 0, 0, 0), bare=(0, 0, 0, 0, 0), **steering):
    choice = Choice(
        tokens=torch.arange(5)[None],
        logits=torch.tensor([logits]).float(),
        bare_logits=torch.tensor([bare]).float(),
        history=torch.tensor([[NO_TOKEN, NO_TOKEN, *context, *reply]]),
        said=torch.tensor([len(reply)]),
    )
    return Steering(**NEUTRAL | steering).scores(choice, VOCABULARY)[0].tolist()


def test_guidance_rarity_and_the_cost_of_stopping_add_up():
    found = scores(logits=(1, 2, 1, 0, 0), bare=(1, 3, 0, 0, 1), guidance=2, rarity=0.5, stop=3)
    assert found == [1 + 0 + 1 - 3, 2 - 2 + 0.5, 1 + 2 + 2, 0 + 0 + 2.5, 0 - 2 + 4]


def test_a_content_word_is_a_repeat_within_the_reply_only():
    assert scores(context=[DOG, STOP], reply=[THE, CAT], repeat=8) == [0, 0, -8, 0, 0]


def test_completing_a_trigram_of_the_context_is_a_repeat_unless_it_ends_the_reply():
    context = [OWL, THE, DOG, OWL, THE, STOP]
    assert scores(context=context, reply=[OWL, THE], repeat=8) == [0, 0, 0, -8, -8]


def test_no_reward_lifts_an_implausible_token():
    logits = (0, log(0.11), log(0.09), -5, -9)
    assert scores(logits=logits, plausibility=0.1, rarity=9)[1:] == pytest.approx(
        [log(0.11) + 9, -inf, -inf, -inf]
    )


def test_a_repeat_that_has_no_plausible_alternative_survives():
    found = scores(reply=[CAT], logits=(-9, -9, 0, -9, -9), plausibility=0.1, repeat=20, reach=2)
    assert found == [-inf, -inf, -20, -inf, -inf]


@pytest.mark.parametrize("family", ["llama", "gpt2", "t5"])
def test_the_teacher_equals_guidance_done_one_token_at_a_time(bench, family):
    off = {"specificity": 0, "repetitiveness": 0, "informativeness": 0}
    made = bench(family, "wellspoken", conversations=3, weights=off)
    settings, model = made.objective.settings, toy.model(family).eval()

    @torch.no_grad()
    def next_log_p(prompt, said):
        if family != "t5":
            return model(torch.tensor([prompt + said])).logits[0, -1].log_softmax(-1)
        fed = {"input_ids": [prompt], "decoder_input_ids": [[0, *said]]}
        return model(**{k: torch.tensor(v) for k, v in fed.items()}).logits[0, -1].log_softmax(-1)

    expected = []
    for example in made.examples:
        tokens = example.tokens.tolist()
        for span in example.spans:
            for position in range(span.start, span.end):
                said = tokens[span.start : position]
                c = next_log_p(tokens[: span.start], said)
                u = next_log_p(made.renderer.bare_prompt, said)
                kept = (c >= c.max() + log(settings.plausibility)) & (c >= c.topk(32).values[-1])
                steered = (c + settings.guidance * (c - u)).masked_fill(~kept, -inf)
                expected.append((steered / settings.temperature).softmax(-1))

    targets = made.objective.teacher.targets(made.batch)
    found = torch.zeros(len(expected), 400).scatter(1, targets.tokens, targets.mass)
    torch.testing.assert_close(found, torch.stack(expected), atol=1e-4, rtol=1e-3)


def test_the_loss_is_the_kl_from_the_teacher_which_does_not_learn(bench):
    made = bench("llama", "wellspoken")
    before = made.objective.teacher.targets(made.batch)
    with torch.no_grad():
        made.backbone.model.model.norm.weight *= 3
    log_p = made.backbone.logits(made.backbone(made.batch).tokens).log_softmax(-1)
    ratio = before.mass.log() - log_p.gather(1, before.tokens)
    assert made.outcome().loss.item() == pytest.approx((before.mass * ratio).nansum().item(), 1e-4)


@pytest.mark.parametrize("control", ["specificity", "relatedness"])
def test_a_control_moves_the_teacher_in_order(bench, control):
    made = bench("llama", "wellspoken", weights={"repetitiveness": 0})
    teacher, backbone, batch = made.objective.teacher, made.backbone, made.batch
    with torch.no_grad():
        informed = backbone.logits(backbone(batch).tokens)
        bare = backbone.logits(backbone(batch.after(made.renderer.bare_prompt)).tokens)
    rarity = teacher.vocabulary.surprisal.expand_as(bare)
    value = rarity if control == "specificity" else informed - bare

    def mean_value(controls):
        for example in made.examples:
            example.controls = controls
        targets = teacher.targets(collate(made.examples))
        return (targets.mass * value.gather(1, targets.tokens)).sum()

    assert mean_value({control: "low"}) < mean_value({}) < mean_value({control: "high"})
