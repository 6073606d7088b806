"""DPO, against stock `transformers` and against TRL."""

import doctest
from copy import deepcopy

import pytest
import torch
import toy
from torch.nn.functional import logsigmoid

from wellspoken import losses
from wellspoken.data.preferences import read_preferences
from wellspoken.models.backbone import Backbone
from wellspoken.rendering.batch import collate
from wellspoken.training.dpo import Dpo, pair_examples
from wellspoken.training.objective import Progress, Setup, Split

CAT, DOG = toy.exchange("cat"), toy.exchange("dog")
RECORDS = [
    {"prompt": toy.messages(*CAT, DOG[0]), "chosen": DOG[1], "rejected": CAT[1]},
    {"prompt": toy.messages(DOG[0]), "chosen": DOG[1], "rejected": "the dog dog"},
    {"prompt": toy.messages(CAT[0]), "chosen": CAT[1], "rejected": toy.DULL},
]


def examples_of(records, family="llama", shares_openings=False, limit=128):
    pairs = read_preferences(records)
    return pair_examples(pairs, Split((), (), toy.renderer(family), limit, True, shares_openings))


def moved(family, **weights):
    """A model that has moved since the objective was built, and the model that it was."""
    backbone = Backbone(toy.model(family))
    objective = Dpo(Setup(backbone, toy.renderer(family), ()), **weights)
    with torch.no_grad():
        for weight in backbone.parameters():
            weight += 0.02 * torch.randn_like(weight)
    return objective, backbone, toy.model(family)


def log_prob(model, example):
    tokens, start = torch.tensor(example.tokens[None]).long(), example.spans[0].start
    if model.config.is_encoder_decoder:
        inputs = {"input_ids": tokens[:, :start], "labels": tokens[:, start:]}
    else:
        labels = tokens.masked_fill(torch.arange(tokens.shape[1]) < start, -100)
        inputs = {"input_ids": tokens, "labels": labels}
    return -model(**inputs).loss * (tokens.shape[1] - start)


@pytest.mark.parametrize("family", ["llama", "soft-capped", "t5"])
def test_the_loss_equals_the_formula_pair_by_pair(family):
    objective, backbone, before = moved(family, beta=0.3, nll_weight=0.05)
    expected = 0
    for better in examples_of(RECORDS, family):
        gains = [
            log_prob(backbone.model, e) - log_prob(before, e) for e in (better, *better.rivals)
        ]
        expected -= logsigmoid(0.3 * (gains[0] - gains[1])) + 0.05 * log_prob(
            backbone.model, better
        )
    batch = collate(examples_of(RECORDS, family, backbone.packs))
    found = objective(backbone, batch, Progress(0, 1)).loss
    assert found.item() == pytest.approx(expected.item(), 1e-4)


def test_without_likelihood_the_loss_and_its_gradient_are_trls(tmp_path):
    from datasets import Dataset
    from trl import DPOConfig, DPOTrainer

    objective, backbone, before = moved("llama", beta=0.3, nll_weight=0)
    theirs, examples = deepcopy(before), examples_of(RECORDS)
    theirs.load_state_dict(backbone.model.state_dict())
    options = {"beta": 0.3, "use_cpu": True, "bf16": False, "gradient_checkpointing": False}
    unused = Dataset.from_list([{"prompt": "a", "chosen": "b", "rejected": "c"}])
    trainer = DPOTrainer(
        theirs,
        before,
        DPOConfig(str(tmp_path), report_to="none", **options),
        train_dataset=unused,
        processing_class=toy.tokenizer(),
    )
    rows = [
        {
            "prompt_ids": each.tokens[: each.spans[0].start].tolist(),
            "chosen_ids": each.tokens[each.spans[0].start :].tolist(),
            "rejected_ids": each.rivals[0].tokens[each.spans[0].start :].tolist(),
        }
        for each in examples
    ]
    expected = trainer.compute_loss(theirs, trainer.data_collator(rows))
    found = objective(backbone, collate(examples), Progress(0, 1)).loss / len(rows)
    assert found.item() == pytest.approx(expected.item(), 1e-4)
    (found + expected).backward()
    slopes = ([w.grad for w in model.parameters()] for model in (backbone.model, theirs))
    torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-3)


def test_the_pairs_of_a_conversation_share_an_example_where_its_opening_is_read_once():
    assert sorted(len(each.rivals) for each in examples_of(RECORDS, shares_openings=True)) == [1, 3]
    assert [len(each.rivals) for each in examples_of(RECORDS)] == [1, 1, 1]


def test_a_reply_that_was_cut_off_is_not_blamed_for_stopping():
    (whole,), (cut,) = (examples_of([RECORDS[1] | {"rejected_is_cut": c}]) for c in (False, True))
    assert cut.rivals[0].tokens.tolist() == whole.rivals[0].tokens[:-1].tolist()


def test_a_long_pair_fits_the_limit_with_one_prompt_for_both_replies():
    (better,) = examples_of([RECORDS[0] | {"rejected": "dog " * 99}], limit=32)
    (worse,), start = better.rivals, better.spans[0].start
    assert len(worse.tokens) <= 32 and worse.spans[0].start == start
    assert worse.tokens[:start].tolist() == better.tokens[:start].tolist()


def test_the_examples_of_the_losses_give_what_they_say():
    """-ln sigmoid(0.5 * 2) is 0.3133, and ln(0.5 / 0.25) is 0.6931."""
    failed, attempted = doctest.testmod(losses)
    assert (failed, attempted) == (0, 5)
