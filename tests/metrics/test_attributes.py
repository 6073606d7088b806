from math import log, log2

import numpy as np
import pytest

from wellspoken import sample
from wellspoken.data import Conversation, Exchange, Message, pairs_of, read_corpus
from wellspoken.errors import InputError
from wellspoken.metrics.attributes.bins import Scorers


def chat(*texts):
    roles = ["user", "assistant"] * len(texts)
    return Conversation(tuple(map(Message, roles, texts)))


def score(name, conversations, *replies):
    scorers = Scorers.fit(conversations, [name], "vectors-that-must-not-be-loaded")
    return scorers.score([Exchange((), reply) for reply in replies])[:, 0].tolist()


@pytest.fixture
def glove(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("the 1 0 0\nrose 1 1 0\nthorn 1 2 1\nspade 1 -1 3\n")
    return str(path)


def test_specificity_counts_utterances_and_treats_new_words_as_rarest():
    train = [chat("a a a b c", "a b"), chat("a", "a")]  # a is in 4 utterances, b in 2, c in 1
    middle = (log(4) - log(2)) / (log(4) - log(1))
    assert score("specificity", train, "A!", "b", "c", "new", "a b c", "") == pytest.approx(
        [0, middle, 1, 1, (middle + 1) / 3, 0]
    )


def test_system_text_is_not_counted():
    plain = chat("a b", "a")
    with_system = Conversation((Message("system", "b c"), *plain.turns))
    assert score("specificity", [with_system], "b") == score("specificity", [plain], "b") == [1]


def test_repetitiveness_ignores_function_words():
    replies = ["the rose and the thorn", "Rose, rose, rose and thorn", "it is", ""]
    assert score("repetitiveness", [], *replies) == [0, 0.5, 0, 0]


def test_informativeness_is_witten_bell_surprisal():
    # Four tokens of three kinds: p(a) = 3/8, p(b) = 2/8, and an unknown word has 1/8.
    a_first, b_after_a = (2 + 1 * 3 / 8) / (2 + 1), (1 + 2 * 2 / 8) / (2 + 2)
    expected = -(log2(a_first) + log2(b_after_a) + log2(1 / 8)) / 3
    assert score("informativeness", [chat("a b", "a c")], "a b z") == pytest.approx([expected])


@pytest.mark.parametrize("reply", ["a b a b unique unique", "b c", "only here"])
def test_a_training_reply_does_not_predict_itself(reply):
    others = [chat("a b", "b a c"), chat("c c a", "b")]
    assert score("informativeness", [*others, chat(reply)], reply) == pytest.approx(
        score("informativeness", others, reply)
    )


def test_a_stock_phrase_is_predicted_by_its_other_copies():
    once = [chat("a b", "thank you")]
    often = [*once, chat("thank you", "thank you")]
    assert score("informativeness", often, "thank you") < score(
        "informativeness", once, "thank you"
    )


def test_bins_fitted_on_training_replies_split_new_replies_too():
    train, test = (read_corpus(path).conversations for path in (sample.TRAIN, sample.TEST))
    scorers = Scorers.fit(train, ["informativeness"])
    scorers.fit_bins(scorers.score([pair.exchange for pair in pairs_of(train)]))
    good = scorers.bins(scorers.score([pair.exchange for pair in pairs_of(test)]))
    assert 0.2 < good.mean() < 0.8


def test_relatedness_with_word_vectors_is_smooth_inverse_frequency(glove):
    train = [chat("the rose", "the thorn"), chat("the spade", "the the rose")]
    the, rose, thorn, spade = (
        np.array(vector) * 1e-4 / (1e-4 + count / 9)
        for vector, count in [([1, 0, 0], 5), ([1, 1, 0], 2), ([1, 2, 1], 1), ([1, -1, 3], 1)]
    )
    means = [(the + rose) / 2, (the + thorn) / 2, (the + spade) / 2, (2 * the + rose) / 3]
    first = np.linalg.svd(means)[2][0]
    left, right = (v - (v @ first) * first for v in (rose + spade, thorn + the))

    scores = Scorers.fit(train, ["relatedness"], glove).score(
        [
            Exchange(("spade", "Rose? Spade!"), "the unknown thorn"),
            Exchange(("rose",), "unknown"),
            Exchange((), "rose"),
        ]
    )
    cosine = left @ right / np.linalg.norm(left) / np.linalg.norm(right)
    assert scores[:, 0] == pytest.approx([cosine, 0, 0])


def test_the_good_side_is_above_the_median_but_zero_for_repetitiveness():
    scorers = Scorers.fit([], ["specificity", "repetitiveness"])
    scores = np.array([[0.1, 0.0], [0.2, 0.3], [0.9, 0.5]])
    scorers.fit_bins(scores)
    assert scorers.bins(scores).tolist() == [[False, True], [False, False], [True, False]]


def test_an_unknown_attribute_is_named():
    with pytest.raises(InputError, match="Did you mean 'specificity'"):
        Scorers.fit([], ["specifity"])
