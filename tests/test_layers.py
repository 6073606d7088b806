"""The order in which packages may import each other, and how little a new part needs."""

import ast
import re
from pathlib import Path

import pytest

import wellspoken
from wellspoken.training.objectives import OBJECTIVES

SOURCE = Path(wellspoken.__file__).parent
LAYERS = [
    *("errors", "terminal", "atomic", "cache", "recipe_files", "sample"),
    *("data", "attributes", "models", "runs", "exporting", "generation", "personas", "evaluation"),
    *("objectives", "training", "comparison", "studies", "playground", "extending", "cli"),
]


def layer_of(file):
    return Path(file.relative_to(SOURCE).parts[0]).stem


def imported_by(file):
    """Every module of ours that the file names, in a function or for type checking too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1:] for name in names if name[0] == "wellspoken")


FILES = [file for file in SOURCE.rglob("*.py") if not layer_of(file).startswith("__")]


def test_each_package_imports_only_from_those_before_it():
    assert {layer_of(file) for file in FILES} == set(LAYERS)
    upward = [
        f"{file.relative_to(SOURCE)} imports {'.'.join(name)}"
        for file in FILES
        for name in imported_by(file)
        if LAYERS.index(name[0]) > LAYERS.index(layer_of(file))
    ]
    assert not upward


@pytest.mark.parametrize("file", sorted(SOURCE.glob("training/*.py")), ids=lambda file: file.name)
def test_training_names_no_objective(file):
    names = {*OBJECTIVES, "backward"}
    nodes = list(ast.walk(ast.parse(file.read_text())))
    assert not names & {node.value for node in nodes if isinstance(node, ast.Constant)}
    called = {node.func for node in nodes if isinstance(node, ast.Call)}  # As `loss.backward()` is.
    assert not names & {n.attr for n in nodes if isinstance(n, ast.Attribute) and n not in called}
    modules = {name[1] for name in imported_by(file) if name[0] == "objectives"}
    assert all(each in ("base", "parts") or each.isupper() for each in modules)


def test_transformers_has_an_upper_bound_as_we_use_its_private_parts():
    project = (Path(__file__).parents[1] / "pyproject.toml").read_text()
    assert re.search(r'"transformers>=[\d.]+,<[\d.]+"', project)
