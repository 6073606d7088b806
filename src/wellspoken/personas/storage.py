"""A persona model's folder: JSON and safetensors."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from wellspoken.data.files.outputs import check_apart
from wellspoken.data.files.text import replacing
from wellspoken.errors import InputError
from wellspoken.migrations.personas import CosineMatcher
from wellspoken.models.hardware import best_device
from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.cast import Cast
from wellspoken.personas.matching import Calibrations, Matcher, StyleMatcher, StyleViews
from wellspoken.personas.model import Model
from wellspoken.personas.network.evidence import Evidence
from wellspoken.personas.network.lexical import FEATURES, Linear
from wellspoken.personas.network.network import Network
from wellspoken.personas.recipe import PersonaRecipe
from wellspoken.personas.style.classifier import Habits
from wellspoken.personas.style.model import Style
from wellspoken.personas.style.prototypes import SpeakerIndex
from wellspoken.personas.style.stylometry import MARKS

FORMAT_VERSION = 2  # Version 1 has no style model and no habits, and other keys in its roster.

_FACTS, _WEIGHTS, _ROSTER = "persona.json", "weights.safetensors", "roster.safetensors"


def claim(folder: Path) -> None:
    """Make the folder before the long work, so that a bad place is refused at once."""
    check_apart(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    if any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give --out a new or empty folder.")


def save_model(model: Model, folder: Path) -> None:
    network, matcher = model.evidence.network, model.matcher
    assert isinstance(matcher, StyleMatcher)
    modules = {"network": network.state_dict(), "style": matcher.views.style.state_dict()}
    parts = {part: {k: w.cpu().numpy() for k, w in modules[part].items()} for part in modules}
    parts["habits"] = matcher.views.habits.arrays()
    parts |= {name: each.arrays() for name, each in model.evidence.lexical.items()}
    parts["baseline"] = model.baseline.arrays()
    arrays = {f"{part}/{name}": each for part in parts for name, each in parts[part].items()}
    _write_arrays(arrays, folder / _WEIGHTS)
    save_roster(model.roster, folder)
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


def save_roster(roster: SpeakerIndex, folder: Path) -> None:
    """Names and keys share a file, so that enrolling happens whole or not at all."""
    _write_arrays(roster.arrays(), folder / _ROSTER, {"names": json.dumps(roster.names)})


def load_roster(folder: Path, trained: int, marks: int) -> SpeakerIndex:
    with safe_open(folder / _ROSTER, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        return SpeakerIndex.of(json.loads(file.metadata()["names"]), trained, arrays, marks)


def load_model(folder: Path) -> Model:
    if not (folder / _FACTS).is_file():
        raise InputError(f"{folder} holds no persona model. Make one with `persona train`.")
    try:
        return _load(folder)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(f"The persona model in {folder} is damaged ({error}).") from error


def _load(folder: Path) -> Model:
    facts = json.loads((folder / _FACTS).read_bytes())
    if facts["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {facts['format_version']}, and this wellspoken reads up "
            f"to {FORMAT_VERSION}. Upgrade wellspoken."
        )
    parts: dict[str, dict[str, np.ndarray]] = {}
    for key, array in load_file(folder / _WEIGHTS).items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = array
    recipe = PersonaRecipe(**facts["recipe"])
    weights = {name: torch.tensor(array) for name, array in parts["network"].items()}
    network = Network(recipe, facts["vocabulary"], weights["descriptions"])
    network.load_state_dict(weights)
    lexical = {str(name): Linear.of(**parts[name]) for name in recipe.streams if name in parts}
    evidence = Evidence(network.to(best_device()).eval(), lexical)
    calibrations = {name: Calibration(**each) for name, each in facts["calibrations"].items()}
    matcher: Matcher
    if facts["format_version"] == 1:
        matcher, marks = CosineMatcher(evidence, **calibrations), FEATURES
    else:
        views = StyleViews(evidence, _style(parts["style"], recipe), Habits(**parts["habits"]))
        matcher, marks = StyleMatcher(views, Calibrations(**calibrations)), MARKS
    return Model(
        evidence,
        facts["vocabulary"],
        Cast(facts["speakers"]),
        load_roster(folder, len(network.descriptions), marks),
        matcher,
        Linear.of(**parts["baseline"]),
        facts.get("held_out_recognition", {}),
    )


def _style(arrays: Mapping[str, np.ndarray], recipe: PersonaRecipe) -> Style:
    style = Style(recipe.vectors, len(arrays["origin"]))
    style.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    return style.requires_grad_(False)


def _write_arrays(
    arrays: Mapping[str, np.ndarray], path: Path, metadata: dict[str, str] | None = None
) -> None:
    with replacing(path) as file:
        file.write(save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, metadata))
