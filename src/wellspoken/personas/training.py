"""`persona train`: read and split a script, fit each part of the model, calibrate, and save."""

import random
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wellspoken.data import ReadOptions, Source, has_split
from wellspoken.data.reading import listing
from wellspoken.errors import InputError
from wellspoken.keywords import accepts_fields
from wellspoken.models.hardware import best_device
from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.bags import (
    Validation,
    alone,
    by_speaker,
    hold_out,
    make_bags,
    of_each_size,
    own_text,
)
from wellspoken.personas.data.cast import Cast, learnable, read_cast, spoken_by
from wellspoken.personas.data.snippets import Snippet, read_snippets
from wellspoken.personas.matching import (
    BY_STYLE_ALONE,
    Calibrations,
    Ensemble,
    Scorer,
    StyleMatcher,
)
from wellspoken.personas.model import PersonaModel
from wellspoken.personas.network.encoders import vocabulary_of
from wellspoken.personas.network.lexical import Linear, fit_ridge, fit_svm
from wellspoken.personas.network.network import Network
from wellspoken.personas.network.training import train_network
from wellspoken.personas.recipe import PersonaRecipe, make_persona_recipe
from wellspoken.personas.recognition import Recognition
from wellspoken.personas.storage import claim, save_model
from wellspoken.personas.style.classifier import StyleClassifier, fit_classifier
from wellspoken.personas.style.prototypes import SpeakerIndex
from wellspoken.personas.style.stylometry import count_features
from wellspoken.personas.style.training import train_style
from wellspoken.terminal import note
from wellspoken.text.vectors import load_vectors

_BASELINE_SHUFFLES = 3
_LINES_IN_A_PROTOTYPE = 3000
_FEWEST_STRANGERS, _FEWEST_STRANGER_LINES, _HELD_OUT_ONE_IN = 8, 200, 4


@accepts_fields
def train_personas(
    data: Source,
    out: str | Path,
    *,
    valid: Source | None = None,
    labels: str | Path | None = None,
    speakers: Iterable[str] = (),
    narrators: Iterable[str] = (),
    config: str | Path | None = None,
    read_options: ReadOptions | None = None,
    **options: Any,
) -> Path:
    """Learn who speaks how, and return the model's folder. `options` are the keys of a recipe."""
    recipe, folder = make_persona_recipe(config, options), Path(out).expanduser()
    narrators = list(narrators)
    cast = Cast() if labels is None else read_cast(labels, read_options)
    everyone = read_snippets(data, read_options, "train", narrators)
    train = learnable(spoken_by(everyone, speakers), cast, recipe.min_lines)
    labelled = {snippet.speaker for snippet in train}
    strangers = [snippet for snippet in everyone if snippet.speaker not in labelled]
    if valid is None and has_split(data, "validation", read_options):
        valid = data
    if valid is None:
        train, held_out = hold_out(train, cast, recipe.split_by, recipe.seed)
    else:
        given = read_snippets(valid, read_options, "validation", narrators)
        held_out = _with_trained_labels(given, train, cast)
    claim(folder)
    model = _fit(train, held_out, strangers, cast, recipe)
    save_model(model, folder)
    note(f"A model of {len(model.labels):,} personas is in {folder}.")
    return folder


def _with_trained_labels(valid: list[Snippet], train: list[Snippet], cast: Cast) -> list[Snippet]:
    spellings = {snippet.speaker.casefold(): snippet.speaker for snippet in train}
    labels = set(map(cast.label, spellings.values()))
    respelt = (s._replace(speaker=spellings.get(s.speaker.casefold(), s.speaker)) for s in valid)
    kept = [snippet for snippet in respelt if cast.label(snippet.speaker) in labels]
    if not kept:
        raise InputError("No speaker of the validation data has a label that is trained on.")
    note(f"Validating on the {len(kept):,} lines whose label is trained on.")
    return kept


def _fit(
    train: Sequence[Snippet],
    valid: Sequence[Snippet],
    strangers: Sequence[Snippet],
    cast: Cast,
    recipe: PersonaRecipe,
) -> PersonaModel:
    """Every label occurs in `train`. `strangers` are the lines of speakers who have none."""
    labels = list(dict.fromkeys(str(cast.label(speaker)) for speaker in by_speaker(train)))
    numbers = {s: labels.index(str(cast.label(s))) for s in by_speaker([*train, *valid])}
    validation = Validation(valid, numbers, recipe.snippets)
    network, vocabulary = fit_network(train, validation, labels, cast, recipe)
    ensemble = Ensemble(network, {})
    if recipe.lexical and "others" in recipe.streams:
        ensemble.lexical["others"] = _fit_others(train, validation, len(labels))
    seen, unseen = _split_strangers(strangers)
    style = train_style([*train, *strangers], recipe.vectors, recipe.seed)
    scorer = Scorer(ensemble, style, _fit_classifier(train, seen, validation, len(labels)))
    index = _build_index(scorer, train, numbers, labels)
    matcher = StyleMatcher(scorer, _calibrate(scorer, index, unseen, validation))
    speakers = Cast({speaker.casefold(): labels[number] for speaker, number in numbers.items()})
    speakers.labels |= {name: label for name, label in cast.labels.items() if label in labels}
    baseline = fit_baseline(train, validation, len(labels), recipe.snippets)
    model = PersonaModel(ensemble, vocabulary, speakers, index, matcher, baseline)
    model.held_out_recognition = _recognition(model, validation)
    return model


def fit_network(
    train: Sequence[Snippet],
    validation: Validation,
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
    numbers = torch.tensor([validation.numbers[snippet.speaker] for snippet in train])
    network.start_from_prototypes([snippet.own for snippet in train], numbers)
    train_network(network.to(best_device()), train, validation)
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


def _fit_others(train: Sequence[Snippet], validation: Validation, count: int) -> Linear:
    having = [snippet for snippet in train if snippet.others]
    held_out = [snippet.others for bag in validation.bags for snippet in bag]

    def validate(linear: Linear) -> float:
        return validation.accuracy_of_lines(linear.scores(held_out))

    labels = np.array([validation.numbers[snippet.speaker] for snippet in having], dtype=int)
    return fit_ridge([snippet.others for snippet in having], labels, count, validate)


def fit_baseline(train: Sequence[Snippet], validation: Validation, count: int, size: int) -> Linear:
    bags = [bag for seed in range(_BASELINE_SHUFFLES) for bag in make_bags(train, size, seed)]
    bags += [own for own in by_speaker(train).values() if len(own) < size]

    def validate(linear: Linear) -> float:
        return validation.accuracy(linear.scores(map(own_text, validation.bags)))

    return fit_svm(list(map(own_text, bags)), validation.labels(bags), count, validate)


def _split_strangers(strangers: Sequence[Snippet]) -> tuple[list[Snippet], list[Snippet]]:
    """The lines of some speakers to train on, and of others to calibrate with. Empty if too few."""
    speakers = by_speaker(strangers)
    if len(speakers) < _FEWEST_STRANGERS or len(strangers) < _FEWEST_STRANGER_LINES:
        return [], []
    held = set(sorted(speakers, key=lambda name: -len(speakers[name]))[1::_HELD_OUT_ONE_IN])
    seen, unseen = ([s for s in strangers if (s.speaker in held) == out] for out in (False, True))
    return seen, unseen


def _fit_classifier(
    train: Sequence[Snippet], strangers: Sequence[Snippet], validation: Validation, count: int
) -> StyleClassifier:
    held_out = count_features(snippet.own for bag in validation.bags for snippet in bag)

    def validate(classifier: StyleClassifier) -> float:
        return validation.accuracy_of_lines(classifier.scores(held_out)[:, :count])

    classes = np.array([*(validation.numbers[s.speaker] for s in train), *[count] * len(strangers)])
    lines = count_features(snippet.own for snippet in (*train, *strangers))
    return fit_classifier(lines, classes, validate)


def _build_index(
    scorer: Scorer, train: Sequence[Snippet], numbers: Mapping[str, int], labels: list[str]
) -> SpeakerIndex:
    lines: list[list[Snippet]] = [[] for _ in labels]
    for snippet in random.Random(0).sample(train, len(train)):
        lines[numbers[snippet.speaker]].append(snippet)
    prototypes = scorer.prototypes([own[:_LINES_IN_A_PROTOTYPE] for own in lines])
    return SpeakerIndex(labels, prototypes, len(labels))


def _calibrate(
    scorer: Scorer, index: SpeakerIndex, strangers: Sequence[Snippet], validation: Validation
) -> Calibrations:
    """Which label, with and without the scene; and whether it is any label or a stranger."""
    bags = of_each_size(validation.snippets)
    in_scene, bare = scorer.scores(index, bags), scorer.scores(index, list(map(alone, bags)))
    sizes, labels = bare.prototypes.lines, validation.labels(bags)
    with_scene, without = (Calibration.fit(v.of_labels, sizes, labels) for v in (in_scene, bare))
    if not strangers:
        return Calibrations(with_scene, without, BY_STYLE_ALONE)
    unknown = scorer.scores(index, list(map(alone, of_each_size(strangers))))
    stranger = Calibration.fit(
        np.concatenate([bare.of_stranger, unknown.of_stranger]),
        np.append(sizes, unknown.prototypes.lines),
        np.repeat([0, 1], [len(sizes), len(unknown.of_stranger)]),
    )
    return Calibrations(with_scene, without, stranger)


def _recognition(model: PersonaModel, validation: Validation) -> dict[str, float]:
    """For each label, how often its held-out lines are recognised."""
    lines = list(map(alone, validation.bags_of(1)))
    logs, labels = np.log(model.probabilities(lines).clip(min=1e-9)), validation.labels(lines)
    return {
        model.labels[label]: Recognition.of(logs[labels == label], labels[labels == label]).rate
        for label in np.unique(labels)
    }
