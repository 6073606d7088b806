import json
from math import exp, log2

import pytest
import sacrebleu
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from wellspoken.data import Conversation, Message
from wellspoken.errors import InputError
from wellspoken.generation.reply import Reply
from wellspoken.metrics.evaluator import Evaluator
from wellspoken.metrics.fluency import Fluency

# Eight tokens of six kinds, and six bigrams of which "the rose" is two.
TRAIN = [
    Conversation((Message("user", "water the rose"), Message("assistant", "the rose needs sun ?")))
]


@pytest.fixture
def scores(sample_vectors):
    evaluator = Evaluator(TRAIN, sample_vectors, sample_vectors)
    return lambda *replies: evaluator.report(evaluator.score(replies))


def said(*texts):
    return [Reply(("hello",), "reference", text) for text in texts]


def test_distinct_is_pooled_and_counts_punctuation(scores):
    result = scores(*said("Cut it, cut it", "cut it"))
    assert result["dist_1"] == pytest.approx(100 * 3 / 7)
    assert result["dist_2"] == pytest.approx(100 * 3 / 5)
    assert result["adjusted_distinct"] == pytest.approx(100 * 3 / (6 * (1 - (5 / 6) ** 7)))
    assert result["length"] == 3


def test_distinct_splits_scripts_without_spaces(scores):
    assert scores(*said("你好你好"))["dist_1"] == 50


def test_entropy_is_rarity_in_training_and_zero_for_unseen_ngrams(scores):
    result = scores(*said("The rose wilts", "sun"))
    assert result["ent_1"] == pytest.approx(((2 + 2 + 0) / 3 + 3) / 2)
    assert result["ent_2"] == pytest.approx(((log2(6 / 2) + 0) / 2 + 0) / 2)


def test_bleu_is_the_sentence_mean_without_articles_case_and_punctuation(scores):
    result = scores(
        Reply((), "Water the roses well every single morning.", "water roses, well every day"),
        Reply((), "Yes.", "no"),
    )
    first = exp(1 - 6 / 5) * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    assert result["bleu"] == pytest.approx(100 * first / 2)


def test_smoothed_bleu_counts_a_tenth_for_each_order_without_a_match(scores):
    result = scores(Reply((), "water roses well today", "roses need water now"))
    assert result["smoothed_bleu"] == pytest.approx(100 * (2 / 4 * 0.1 / 3 * 0.1 / 2 * 0.1) ** 0.25)
    assert result["bleu"] < 1e-6


def test_corpus_scores_equal_sacrebleus_on_each_part(sample_evaluator, answer_sample):
    replies = answer_sample(lambda exchange: exchange.reply[:40] + exchange.context[-1])
    replies.append(Reply(("Hello!",), "Hello! How can I help you today?", "Hello! How are you?"))
    result = sample_evaluator.report(sample_evaluator.score(replies))
    for prefix, part in [("", replies), ("unseen_", replies[:-1])]:
        texts = [r.reply for r in part], [[r.reference for r in part]]
        assert result[f"{prefix}sacrebleu"] == pytest.approx(sacrebleu.corpus_bleu(*texts).score)
        assert result[f"{prefix}chrf"] == pytest.approx(sacrebleu.corpus_chrf(*texts).score)


def test_similarity_compares_with_the_reference_and_relatedness_with_the_last_turn(scores):
    result = scores(Reply(("slugs", "zzz"), "rose compost", "Compost, rose."))
    assert (result["similarity"], result["relatedness"]) == pytest.approx((1, 0))


def test_repeats_echo_and_the_commonest_reply(scores):
    result = scores(
        Reply(("prune the old rose stems", "ok"), "", "Prune the old rose, please"),
        Reply(("sow the", "seed now"), "", "sow the seed"),  # No single turn holds it.
        *said("Yes, yes!", "yes yes"),
    )
    assert result["echo"] == pytest.approx(100 * 2 / 4)
    assert result["content_echo"] == pytest.approx(100 * 1 / 2)
    assert (result["repeats"], result["commonest"]) == (50, 50)


def test_a_pair_is_seen_by_its_last_turn_and_reference_whatever_the_reply(scores):
    result = scores(
        Reply(("hi", "Water the ROSE!"), "The rose needs sun.", "one"),
        Reply(("feed the rose",), "the rose needs sun ?", "one two three"),
        Reply(("water the rose",), "later", "the rose needs sun ?"),
    )
    assert (result["replies"], result["unseen_replies"]) == (3, 2)
    assert (result["unseen_length"], result["human_unseen_length"]) == (3.5, 2.5)
    assert result["human_length"] == 3
    assert "human_bleu" not in result


def test_empty_replies_and_an_empty_unseen_part_are_valid_json(scores):
    result = scores(Reply(("water the rose",), "the rose needs sun", ""))
    json.dumps(result, allow_nan=False)
    assert (result["dist_2"], result["chrf"], result["bleu"], result["similarity"]) == (0, 0, 0, 0)
    assert (result["unseen_replies"], result["unseen_dist_2"]) == (0, None)


def test_values_per_reply(sample_evaluator):
    scored = sample_evaluator.score(said("dig dig", "dig the bed"))
    assert scored.per_reply("length").tolist() == [2, 3]
    assert scored.per_reply("dist_1").tolist() == [50, 100]


def test_perplexity_is_the_models_own_loss_whatever_the_batch():
    name = "distilbert/distilgpt2"
    tokenizer, model = (
        AutoTokenizer.from_pretrained(name),
        AutoModelForCausalLM.from_pretrained(name),
    )
    texts = ["Yes.", "Water the roses every morning.", "Yes."]
    nats = count = 0
    for text in texts:
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(text)]])
        nats += model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
        count += ids.shape[1] - 1

    fluency = Fluency(name)
    assert fluency.measure([*texts, ""]).score == pytest.approx(exp(nats / count), rel=1e-4)
    # A reply beyond the model's 1,024 positions is scored whole.
    assert fluency.measure([" dig" * 1030]).counts[0, 1] == 1030


def test_an_unknown_fluency_model_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="Cannot load the fluency model"):
        Fluency(str(tmp_path / "missing"))
