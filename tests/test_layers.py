"""The order in which packages may import each other, and how little a new part needs."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import wellspoken

SOURCE = Path(wellspoken.__file__).parent
LAYERS = [
    *("errors", "choices", "terminal", "atomic", "cache", "recipe_files", "sample", "keywords"),
    *("data", "text", "rendering", "models", "runs", "generation", "personas", "metrics"),
    *("judges", "memory", "replying", "losses", "training", "comparison", "playground"),
    *("serving", "updating", "extending", "cli", "research"),
]
# A migration belongs to the layer whose format it reads.
MIGRATIONS = {"recipes": "runs", "runs": "runs", "personas": "personas", "votes": "comparison"}


def layer_of(parts):
    first, second = (*(Path(part).stem for part in parts), "")[:2]
    return MIGRATIONS.get(second, "errors") if first == "migrations" else first


def imported_by(file):
    """Every module of ours that the file names, in a function or for type checking too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1:] for name in names if name[0] == "wellspoken" and name[1:])


FILES = [file for file in SOURCE.rglob("*.py") if not file.match("wellspoken/__*")]


def test_each_package_imports_only_from_those_before_it():
    layers = {file: layer_of(file.relative_to(SOURCE).parts) for file in FILES}
    assert set(layers.values()) == set(LAYERS)
    upward = [
        f"{file.relative_to(SOURCE)} imports {'.'.join(name)}"
        for file in FILES
        for name in imported_by(file)
        if LAYERS.index(layer_of(name)) > LAYERS.index(layers[file])
    ]
    assert not upward


def test_the_default_trains_and_replies_without_the_research_tier(toy_files, tmp_path, monkeypatch):
    """Objectives are also imported by name, which the test above cannot see."""
    for name in {"wellspoken.research", *sys.modules}:
        if name.startswith("wellspoken.research"):
            monkeypatch.setitem(sys.modules, name, None)  # Any import of it now fails.
    run = wellspoken.train(toy_files.test, toy_files.model("llama"), tmp_path, max_steps=2)
    assert isinstance(wellspoken.load(run).reply("hi"), str)


def test_word_counts_and_the_judges_rules_do_not_import_torch():
    program = """
import sys, wellspoken.judges.support, wellspoken.metrics.attributes.bins
from wellspoken.judges.local import LocalJudge
print(LocalJudge().basis, "torch" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "WELLSPOKEN_JUDGE=rules" in printed and printed.endswith("False\n")


def test_transformers_has_an_upper_bound_as_we_use_its_private_parts():
    project = (Path(__file__).parents[1] / "pyproject.toml").read_text()
    assert re.search(r'"transformers>=[\d.]+,<[\d.]+"', project)
