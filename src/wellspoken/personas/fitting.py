"""Every part of a persona model, fitted on training snippets and tuned on validation ones."""

import random
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from wellspoken.data.reading import listing
from wellspoken.errors import InputError
from wellspoken.models.hardware import best_device
from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.bags import (
    Validation,
    alone,
    by_speaker,
    deal,
    of_each_size,
    own_text,
)
from wellspoken.personas.data.cast import Cast
from wellspoken.personas.data.snippets import Snippet
from wellspoken.personas.matching import BY_STYLE_ALONE, Calibrations, StyleMatcher, StyleViews
from wellspoken.personas.model import Model
from wellspoken.personas.network.encoders import vocabulary_of
from wellspoken.personas.network.evidence import Evidence, averaging
from wellspoken.personas.network.lexical import Linear, fit_ridge, fit_svm
from wellspoken.personas.network.network import Network
from wellspoken.personas.network.training import train_network
from wellspoken.personas.recipe import PersonaRecipe
from wellspoken.personas.recognition import Recognition
from wellspoken.personas.style.classifier import Habits, fit_habits
from wellspoken.personas.style.prototypes import SpeakerIndex
from wellspoken.personas.style.stylometry import marks_of
from wellspoken.personas.style.training import train_style
from wellspoken.text.vectors import load_vectors

_BASELINE_DEALS = 3
_LINES_IN_A_KEY = 3000
_FEWEST_STRANGERS, _FEWEST_STRANGE_LINES, _HELD_OUT_ONE_IN = 8, 200, 4


def fit(
    train: Sequence[Snippet],
    valid: Sequence[Snippet],
    strangers: Sequence[Snippet],
    cast: Cast,
    recipe: PersonaRecipe,
) -> Model:
    """Every label occurs in `train`. `strangers` are the lines of speakers who have none."""
    labels = list(dict.fromkeys(str(cast.label(speaker)) for speaker in by_speaker(train)))
    numbers = {s: labels.index(str(cast.label(s))) for s in by_speaker([*train, *valid])}
    check = Validation(valid, numbers, recipe.snippets)
    network, vocabulary = fit_network(train, check, labels, cast, recipe)
    streams = recipe.streams if recipe.lexical else ["own"]
    evidence = Evidence(network, {s: _lexical(train, s, check, len(labels)) for s in streams})
    met, unmet = _strangers_apart(strangers)
    style = train_style([*train, *strangers], recipe.vectors, recipe.seed)
    views = StyleViews(evidence, style, _habits(train, met, check, len(labels)))
    roster = _roster(views, train, numbers, labels)
    matcher = StyleMatcher(views, _calibrations(views, roster, unmet, check))
    speakers = Cast({speaker.casefold(): labels[number] for speaker, number in numbers.items()})
    speakers.labels |= {name: label for name, label in cast.labels.items() if label in labels}
    baseline = _baseline(train, check, len(labels), recipe.snippets)
    model = Model(evidence, vocabulary, speakers, roster, matcher, baseline)
    model.held_out_recognition = _recognition(model, check)
    return model


def fit_network(
    train: Sequence[Snippet],
    check: Validation,
    labels: Sequence[str],
    cast: Cast,
    recipe: PersonaRecipe,
) -> tuple[Network, list[str]]:
    """The network, and the vocabulary of a GRU."""
    texts = [getattr(snippet, stream) for snippet in train for stream in recipe.streams]
    vocabulary = vocabulary_of(texts) if recipe.encoder == "gru" else []
    descriptions = _descriptions(labels, cast, recipe)
    torch.manual_seed(recipe.seed)
    network = Network(recipe, vocabulary, descriptions)
    network.encoder.prepare(filter(None, texts))
    train_network(network.to(best_device()), train, check.numbers, check.bags, check.accuracy)
    return network, vocabulary


def _descriptions(labels: Sequence[str], cast: Cast, recipe: PersonaRecipe) -> torch.Tensor:
    """A label with no description is described by its name."""
    if not (recipe.knowledge_store or recipe.triplet_loss):
        return torch.zeros(len(labels), 0)
    texts = [cast.descriptions.get(label) or label.replace("_", " ") for label in labels]
    vectors = load_vectors(recipe.vectors)
    embedded = torch.tensor(vectors.embed_sentences(texts, vectors.gather(texts))).float()
    if blank := [label for label, row in zip(labels, embedded, strict=True) if not row.any()]:
        raise InputError(
            f"{recipe.vectors} knows no word that describes {listing(blank)}. Add a description "
            "column to the --labels table."
        )
    return torch.nn.functional.normalize(embedded)


def _lexical(train: Sequence[Snippet], stream: str, check: Validation, count: int) -> Linear:
    having = [snippet for snippet in train if getattr(snippet, stream)]
    checked = [getattr(snippet, stream) for bag in check.bags for snippet in bag]

    def judge(linear: Linear) -> float:
        return check.accuracy(averaging(check.bags) @ linear.scores(linear.tfidf(checked)))

    labels = np.array([check.numbers[snippet.speaker] for snippet in having], dtype=int)
    return fit_ridge([getattr(snippet, stream) for snippet in having], labels, count, judge)


def _baseline(train: Sequence[Snippet], check: Validation, count: int, size: int) -> Linear:
    bags = [bag for seed in range(_BASELINE_DEALS) for bag in deal(train, size, seed)]
    bags += [own for own in by_speaker(train).values() if len(own) < size]

    def judge(linear: Linear) -> float:
        return check.accuracy(linear.scores(linear.tfidf(map(own_text, check.bags))))

    return fit_svm(list(map(own_text, bags)), check.labels(bags), count, judge)


def _strangers_apart(strangers: Sequence[Snippet]) -> tuple[list[Snippet], list[Snippet]]:
    """The lines of some speakers to train on, and of others to calibrate with. None if too few."""
    speakers = by_speaker(strangers)
    if len(speakers) < _FEWEST_STRANGERS or len(strangers) < _FEWEST_STRANGE_LINES:
        return [], []
    held = set(sorted(speakers, key=lambda name: -len(speakers[name]))[1::_HELD_OUT_ONE_IN])
    met, unmet = ([s for s in strangers if (s.speaker in held) == out] for out in (False, True))
    return met, unmet


def _habits(
    train: Sequence[Snippet], strangers: Sequence[Snippet], check: Validation, count: int
) -> Habits:
    checked = marks_of(snippet.own for bag in check.bags for snippet in bag)

    def judge(habits: Habits) -> float:
        return check.accuracy(averaging(check.bags) @ habits.scores(checked)[:, :count])

    classes = np.array([*(check.numbers[s.speaker] for s in train), *[count] * len(strangers)])
    return fit_habits(marks_of(snippet.own for snippet in (*train, *strangers)), classes, judge)


def _roster(
    views: StyleViews, train: Sequence[Snippet], numbers: Mapping[str, int], labels: list[str]
) -> SpeakerIndex:
    lines: list[list[Snippet]] = [[] for _ in labels]
    for snippet in random.Random(0).sample(train, len(train)):
        lines[numbers[snippet.speaker]].append(snippet)
    return SpeakerIndex(labels, views.keys([own[:_LINES_IN_A_KEY] for own in lines]), len(labels))


def _calibrations(
    views: StyleViews,
    roster: SpeakerIndex,
    strangers: Sequence[Snippet],
    check: Validation,
) -> Calibrations:
    bags = of_each_size(check.snippets)
    in_scene, bare = views.of(roster, bags), views.of(roster, list(map(alone, bags)))
    sizes, labels = bare.keys.lines, check.labels(bags)
    with_scene, without = (Calibration.fit(v.of_labels, sizes, labels) for v in (in_scene, bare))
    if not strangers:
        return Calibrations(with_scene, without, BY_STYLE_ALONE)
    strange = views.of(roster, list(map(alone, of_each_size(strangers))))
    stranger = Calibration.fit(
        np.concatenate([bare.of_stranger, strange.of_stranger]),
        np.append(sizes, strange.keys.lines),
        np.repeat([0, 1], [len(sizes), len(strange.of_stranger)]),
    )
    return Calibrations(with_scene, without, stranger)


def _recognition(model: Model, check: Validation) -> dict[str, float]:
    lines = list(map(alone, check.dealt(1)))
    logs, labels = np.log(model.probabilities(lines).clip(min=1e-9)), check.labels(lines)
    return {
        model.labels[label]: Recognition.of(logs[labels == label], labels[labels == label]).rate
        for label in np.unique(labels)
    }
