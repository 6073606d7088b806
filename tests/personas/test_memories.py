"""The memories and losses, against values worked out by hand."""

from math import exp, log, sqrt

import pytest
import torch
from torch.testing import assert_close

from wellspoken.personas.data.snippets import Snippet
from wellspoken.personas.network.encoders import GruEncoder
from wellspoken.personas.network.memories import (
    EMPTY,
    KnowledgeStore,
    ReadWriteMemory,
    triplet_loss,
)
from wellspoken.personas.network.network import Attention, Network
from wellspoken.personas.recipe import PersonaRecipe

# Its cosines with the four keys below are 0.8, 0.6, 0.96 and -0.8.
Z = torch.tensor([[4.0, 3.0]])
NEAREST, SECOND = 1 / (1 + exp(-1.6)), 1 / (1 + exp(1.6))  # softmax of 9.6 and 8


@pytest.fixture
def memory():
    made = ReadWriteMemory(slots=4, width=2, labels=4, neighbours=2)
    made.keys = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.6, 0.8], [-1.0, 0.0]])
    made.labels, made.ages = torch.tensor([0, 2, 1, 2]), torch.tensor([1.0, 9.0, 3.0, 6.0])
    return made


def test_a_read_weights_the_nearest_keys(memory):
    recall = memory.read(Z)
    assert recall.vector[0].tolist() == pytest.approx([0.6 * NEAREST + SECOND, 0.8 * NEAREST], 1e-5)
    assert recall.votes[0].tolist() == pytest.approx([SECOND, NEAREST, 0, 0], 1e-5)


def test_an_empty_memory_gives_nothing_and_costs_nothing():
    memory = ReadWriteMemory(slots=4, width=2, labels=3, neighbours=8)
    recall = memory.read(Z)
    assert not recall.vector.any() and not recall.votes.any()
    assert memory.ranking_loss(recall, torch.tensor([0]), 0.2) == 0
    memory.write(Z, torch.tensor([2]))
    assert sorted(memory.labels.tolist()) == [EMPTY, EMPTY, EMPTY, 2]


def test_a_write_joins_the_nearest_key_if_its_label_is_right(memory):
    memory.write(Z, torch.tensor([1]))
    assert memory.keys[2].tolist() == pytest.approx([sqrt(0.5)] * 2)
    assert (memory.labels.tolist(), memory.ages.tolist()) == ([0, 2, 1, 2], [2, 10, 0, 7])


def test_other_writes_take_the_oldest_slots_one_each(memory):
    memory.write(torch.tensor([[4.0, 3.0], [0.0, -2.0]]), torch.tensor([3, 1]))
    assert_close(memory.keys, torch.tensor([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, -1]]))
    assert (memory.labels.tolist(), memory.ages.tolist()) == ([0, 3, 1, 1], [2, 0, 4, 0])


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (0, 0.96 - 0.8 + 0.1),
        (1, 0),  # 0.8 - 0.96 + 0.1 is below zero
        (2, 0.96 - 0.6 + 0.1),  # its best slot is not among the neighbours
        (3, 0),  # it has no slot
    ],
)
def test_the_ranking_loss(memory, label, expected):
    loss = memory.ranking_loss(memory.read(Z), torch.tensor([label]), margin=0.1)
    assert loss.item() == pytest.approx(expected, abs=1e-6)


def test_the_memory_classification_loss(memory):
    loss = memory.classification_loss(memory.read(Z), torch.tensor([0]))
    assert loss.item() == pytest.approx(log(exp(SECOND) + exp(NEAREST) + 2) - SECOND)


def test_the_knowledge_store_reads_hop_after_hop():
    store = KnowledgeStore(labels=2, description_width=2, width=1, hops=2)
    store.key.weight.data, store.values.data = torch.tensor([[1.0, 0]]), torch.tensor([[2.0], [0]])
    expected = 1 + 2 / (1 + exp(-1))  # Zero reads both slots alike, which makes it one.
    assert store(torch.zeros(1, 1), torch.eye(2)).item() == pytest.approx(expected)


def test_the_triplet_loss():
    descriptions = torch.tensor([[1.0, 0], [0, 2], [-1, 0]])
    loss = triplet_loss(Z, descriptions, torch.tensor([1]), margin=0.1)
    assert loss.item() == pytest.approx((0.8 - 0.6 + 0.1 + 0) / 2)


def test_without_attention_pooling_is_a_mean_of_what_is_present():
    states = torch.tensor([[1.0], [3.0]])
    pooled, _ = Attention(1, attends=False)(states, torch.tensor([[1, 1, 0], [0, 0, 0]]).bool())
    assert pooled.tolist() == [[2], [0]]


def test_training_does_not_depend_on_how_labels_are_numbered():
    every_part = {"knowledge_store": True, "read_write_memory": True, "triplet_loss": 1}
    recipe = PersonaRecipe(encoder="gru", width=8, slots=5, neighbours=3, **every_part)
    bags = [[Snippet(own, "a", "b c"), Snippet("c")] for own in ("a b", "b", "c c a", "a")]
    descriptions = torch.randn(3, 4, generator=torch.Generator().manual_seed(0))

    def logits_after_training(numbers):
        torch.manual_seed(0)
        network = Network(recipe, ["a", "b", "c"], descriptions[numbers.argsort()])
        optimiser, labels = torch.optim.SGD(network.parameters(), 0.5), numbers[[0, 1, 2, 0]]
        for _ in range(4):
            output = network(bags)
            optimiser.zero_grad()
            network.loss(output, labels).backward()
            optimiser.step()
            network.memory.write(output.z, labels)
        assert all(weight.grad.any() for weight in network.store.parameters())
        return network.eval()(bags).logits[:, numbers]

    first, second = map(logits_after_training, torch.tensor([[0, 1, 2], [2, 0, 1]]))
    assert first.std() > 0.01
    assert_close(first, second, atol=1e-5, rtol=1e-4)


def test_texts_read_together_get_the_states_that_each_has_alone():
    encoder = GruEncoder(PersonaRecipe(width=5), list("abc")).eval()
    texts = ["a b c a b", "c", "b b a c c a b a c b a", "a c b b"]
    states, is_word = encoder(texts, "own")
    for text, row in zip(texts, states.split(is_word.sum(1).tolist()), strict=True):
        numbers = torch.tensor([" abc".index(word) for word in text.split()])
        assert_close(row, encoder.grus["own"](encoder.embed(numbers))[0])
