"""The network's start, from the labels' discriminants and prototypes."""

from math import sqrt

import pytest
import torch
import toy
from safetensors.torch import load_file, save_file

import wellspoken
from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.personas.data.snippets import Snippet
from wellspoken.personas.network.discriminants import discriminants, label_means
from wellspoken.personas.network.network import Network
from wellspoken.personas.recipe import PersonaRecipe


def test_the_first_discriminant_parts_the_labels_though_lines_vary_more_along_another_axis():
    vectors = torch.tensor([[-3.0, -1], [3, -1], [-3, 1], [3, 1]])
    means = label_means(vectors, torch.tensor([0, 0, 1, 1]))
    assert means.tolist() == [[0, -1], [0, 1]]
    # The variances are 12 and 4/3, and the floor is their mean.
    expected = [0, 1 / sqrt(12 + 20 / 3), 0, 1 / sqrt(4 / 3 + 20 / 3), 0, 0]
    assert discriminants(vectors, means, 3).abs().flatten().tolist() == pytest.approx(expected)


def test_before_any_update_the_network_names_the_speakers_of_new_lines():
    lines = ["Alas, good sir, I must away.", "Pray, madam, whither goest thou?"]
    lines += ["yo dude thats so rad lol", "nah bro im gonna bail"]
    torch.manual_seed(0)
    network = Network(PersonaRecipe(encoder="pretrained"), [], torch.zeros(2, 0))
    network.start_from_prototypes(lines, torch.tensor([0, 0, 1, 1]))
    asked = [[Snippet("lol dude no way")], [Snippet("Thou art most kind, sir.")]]
    assert network.predict(asked).logits.argmax(1).tolist() == [1, 0]


def test_a_network_that_was_stored_without_discriminants_reads_its_words_alone(toy_files, tmp_path):
    folder = toy.train_personas(tmp_path / "m", toy_files, vectors=DEFAULT_VECTORS, epochs=1)
    file, asked = folder / "weights.safetensors", ["alas the door"]
    weights = {name: each.clone() for name, each in load_file(file).items()}
    with_them = wellspoken.load_personas(folder).embed(asked).tolist()
    weights["network/encoder.discriminants"].zero_()
    save_file(weights, file)
    words_alone = wellspoken.load_personas(folder).embed(asked).tolist()

    del weights["network/encoder.discriminants"], weights["network/encoder.origin"]
    save_file(weights, file)
    assert wellspoken.load_personas(folder).embed(asked).tolist() == words_alone != with_them
