"""A persona model's folder: its facts in JSON, and its weights and speaker index in safetensors."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from wellspoken.data.files.outputs import check_apart
from wellspoken.data.files.text import replacing
from wellspoken.errors import InputError, check_version
from wellspoken.migrations.personas import (
    CosineMatcher,
    migrated_facts,
    migrated_index,
    migrated_network,
    migrated_style,
)
from wellspoken.models.hardware import best_device
from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.cast import Cast
from wellspoken.personas.matching import Calibrations, Ensemble, Matcher, Scorer, StyleMatcher
from wellspoken.personas.model import PersonaModel
from wellspoken.personas.network.lexical import Linear
from wellspoken.personas.network.network import Network
from wellspoken.personas.recipe import PersonaRecipe
from wellspoken.personas.style.classifier import StyleClassifier
from wellspoken.personas.style.model import StyleModel
from wellspoken.personas.style.prototypes import SpeakerIndex
from wellspoken.personas.style.stylometry import FEATURES

FORMAT_VERSION = 3

_FACTS, _WEIGHTS, _INDEX = "persona.json", "weights.safetensors", "roster.safetensors"
_CLASSIFIER = "habits"  # The stylometric classifier's prefix among the weights.


def claim(folder: Path) -> None:
    """Make the folder before the long work, so that a bad place is refused at once."""
    check_apart(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    if any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give --out a new or empty folder.")


def save_model(model: PersonaModel, folder: Path) -> None:
    network, matcher = model.ensemble.network, model.matcher
    assert isinstance(matcher, StyleMatcher)
    modules = {"network": network.state_dict(), "style": matcher.scorer.style.state_dict()}
    parts = {part: {k: w.cpu().numpy() for k, w in modules[part].items()} for part in modules}
    parts[_CLASSIFIER] = matcher.scorer.classifier.arrays()
    parts |= {name: each.arrays() for name, each in model.ensemble.lexical.items()}
    parts["baseline"] = model.baseline.arrays()
    arrays = {f"{part}/{name}": each for part in parts for name, each in parts[part].items()}
    _write_arrays(arrays, folder / _WEIGHTS)
    save_index(model.index, folder)
    facts = {
        "format_version": FORMAT_VERSION,
        "recipe": network.recipe.model_dump(),
        "speakers": model.cast.labels,
        "calibrations": {name: c._asdict() for name, c in matcher.calibrations._asdict().items()},
        "held_out_recognition": model.held_out_recognition,
        "vocabulary": model.vocabulary,
    }
    with replacing(folder / _FACTS) as file:  # Last, as it marks the folder whole.
        file.write(json.dumps(facts, indent=1).encode())


def save_index(index: SpeakerIndex, folder: Path) -> None:
    """Names and prototypes share a file, so that enrolling happens whole or not at all."""
    _write_arrays(index.arrays(), folder / _INDEX, {"names": json.dumps(index.names)})


def load_index(folder: Path, trained: int, width: int) -> SpeakerIndex:
    """`width` is the number of features that a prototype counts."""
    with safe_open(folder / _INDEX, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        names = json.loads(file.metadata()["names"])
    return SpeakerIndex.of(names, trained, migrated_index(arrays), width)


def load_model(folder: Path) -> PersonaModel:
    if not (folder / _FACTS).is_file():
        raise InputError(f"{folder} holds no persona model. Make one with `persona train`.")
    try:
        return _load(folder)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(f"The persona model in {folder} is damaged ({error}).") from error


def _load(folder: Path) -> PersonaModel:
    facts = migrated_facts(json.loads((folder / _FACTS).read_bytes()))
    check_version(folder, facts["format_version"], FORMAT_VERSION)
    parts: dict[str, dict[str, np.ndarray]] = {}
    for key, array in load_file(folder / _WEIGHTS).items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = array
    recipe = PersonaRecipe(**facts["recipe"])
    weights = {name: torch.tensor(array) for name, array in parts["network"].items()}
    network = Network(recipe, facts["vocabulary"], weights["descriptions"])
    network.load_state_dict(migrated_network(weights, network.state_dict()))
    lexical = {str(name): Linear.of(**parts[name]) for name in recipe.streams if name in parts}
    ensemble = Ensemble(network.to(best_device()).eval(), lexical)
    calibrations = {name: Calibration(**each) for name, each in facts["calibrations"].items()}
    matcher: Matcher
    if facts["format_version"] == 1:
        matcher, width = CosineMatcher.of(ensemble, calibrations), CosineMatcher.WIDTH
    else:
        classifier = StyleClassifier.of(parts[_CLASSIFIER])
        scorer = Scorer(ensemble, _style(parts["style"], recipe), classifier)
        matcher, width = StyleMatcher(scorer, Calibrations(**calibrations)), FEATURES
    return PersonaModel(
        ensemble,
        facts["vocabulary"],
        Cast(facts["speakers"]),
        load_index(folder, len(network.descriptions), width),
        matcher,
        Linear.of(**parts["baseline"]),
        facts["held_out_recognition"],
    )


def _style(arrays: Mapping[str, np.ndarray], recipe: PersonaRecipe) -> StyleModel:
    arrays = migrated_style(arrays)
    style = StyleModel(recipe.vectors, len(arrays["origin"]), arrays["known"].tolist())
    style.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return style.requires_grad_(False)


def _write_arrays(
    arrays: Mapping[str, np.ndarray], path: Path, metadata: dict[str, str] | None = None
) -> None:
    with replacing(path) as file:
        file.write(save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, metadata))
