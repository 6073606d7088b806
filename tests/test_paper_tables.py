import json
import tomllib
from pathlib import Path

import pytest

from wellspoken.research.attribute.objective import AttributeSettings

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks" / "quality")


def rows(name):
    lines = (ROOT / "benchmarks" / "results" / f"{name}.jsonl").read_text().splitlines()
    return list(map(json.loads, lines))


def by_system(name):
    return {result["system"]: result for result in rows(name)}


def page(name):
    return (ROOT / "benchmarks" / "quality" / f"{name}.md").read_text("utf-8")


def test_the_committed_scores_are_of_the_grid_as_it_stands():
    from grid import grid

    measured = {name: result.get("recipe") for name, result in by_system("grid").items()}
    assert measured == {each.name: each.recipe for each in grid() if each.name in measured}


def test_the_committed_search_is_whole_and_of_the_candidates_as_they_stand():
    from search import ROUNDS, survivors, systems

    results = by_system("search")
    for number, updates in enumerate(ROUNDS):
        left = [name for names in survivors(ROUNDS[:number], results).values() for name in names]
        for system in systems(left, updates):
            assert results[system.name]["recipe"] == system.recipe


def test_the_defaults_and_our_recipe_are_the_winners_of_the_search():
    from grid import OUR_CHANGE
    from search import CANDIDATES, ROUNDS, survivors

    ranks = survivors(ROUNDS, by_system("search"))
    best = {family: CANDIDATES[names[0]] for family, names in ranks.items()}
    recipe = tomllib.loads((ROOT / "recipes" / "negative-kl.toml").read_text())
    assert best["mle"] == {"objective": "mle"}
    assert AttributeSettings(**best["paper"]["settings"]) == AttributeSettings()
    assert AttributeSettings(**best["ours"]["settings"]) == AttributeSettings(**OUR_CHANGE)
    assert recipe["settings"] == OUR_CHANGE


def test_the_pages_of_tables_show_the_committed_scores():
    import paper_tables
    import search_tables

    assert page("paper-tables") == paper_tables.tables(by_system("grid"))
    assert page("search-tables") == search_tables.page(rows("mechanism"), rows("search"))
