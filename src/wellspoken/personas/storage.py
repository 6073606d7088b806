"""A persona model's folder: JSON and safetensors."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from wellspoken.data.files import replacing
from wellspoken.errors import InputError
from wellspoken.models.hardware import best_device
from wellspoken.personas.calibration import Calibration
from wellspoken.personas.cast import Cast
from wellspoken.personas.lexical import Linear
from wellspoken.personas.model import Calibrations, Evidence, Model
from wellspoken.personas.network import Network
from wellspoken.personas.recipe import PersonaRecipe
from wellspoken.personas.roster import Roster

FORMAT_VERSION = 1

_FACTS, _WEIGHTS, _ROSTER = "persona.json", "weights.safetensors", "roster.safetensors"


def claim(folder: Path) -> None:
    """Make the folder before the long work, so that a bad place is refused at once."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    if any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give --out a new or empty folder.")


def save_model(model: Model, folder: Path) -> None:
    network = model.evidence.network
    parts = {"network": {name: w.cpu().numpy() for name, w in network.state_dict().items()}}
    parts |= {name: each.arrays() for name, each in model.evidence.lexical.items()}
    parts["baseline"] = model.baseline.arrays()
    arrays = {f"{part}/{name}": each for part in parts for name, each in parts[part].items()}
    _write_arrays(arrays, folder / _WEIGHTS)
    save_roster(model.roster, folder)
    facts = {
        "format_version": FORMAT_VERSION,
        "recipe": network.recipe.model_dump(),
        "speakers": model.cast.labels,
        "calibrations": {name: c._asdict() for name, c in model.calibrations._asdict().items()},
        "vocabulary": model.vocabulary,
    }
    with replacing(folder / _FACTS) as file:  # Last, as it marks the folder whole.
        file.write(json.dumps(facts, indent=1).encode())


def save_roster(roster: Roster, folder: Path) -> None:
    """Names and keys share a file, so that enrolling happens whole or not at all."""
    _write_arrays(roster.arrays(), folder / _ROSTER, {"names": json.dumps(roster.names)})


def load_roster(folder: Path, trained: int) -> Roster:
    with safe_open(folder / _ROSTER, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        return Roster.of(json.loads(file.metadata()["names"]), trained, arrays)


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
    return Model(
        Evidence(network.to(best_device()).eval(), lexical),
        facts["vocabulary"],
        Cast(facts["speakers"]),
        load_roster(folder, len(network.descriptions)),
        Calibrations(**{name: Calibration(**c) for name, c in facts["calibrations"].items()}),
        Linear.of(**parts["baseline"]),
    )


def _write_arrays(
    arrays: Mapping[str, np.ndarray], path: Path, metadata: dict[str, str] | None = None
) -> None:
    with replacing(path) as file:
        file.write(save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, metadata))
