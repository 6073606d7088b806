"""Which parts of the network help? Run it again to go on where it stopped.

    python benchmarks/personas/variants.py DATA_FOLDER tune|measure [--tasks T...] [--work DIR]

`tune` tries each variant's settings on the validation data of the two tasks that the memories are
meant for. `measure` trains the best of each with three seeds. Only the network differs, so the
rest of a model is fitted once for each task, and calibrated anew with each network.
"""

import argparse
import json
import shutil
from itertools import chain, product
from pathlib import Path
from statistics import mean

import corpora
import numpy as np
from run import friends_model

import wellspoken
from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.cli.process import tune_for_models
from wellspoken.personas.calibration import Calibration
from wellspoken.personas.data.bags import Validation, by_speaker, make_bags, of_each_size
from wellspoken.personas.data.cast import Cast, read_cast
from wellspoken.personas.data.snippets import read_snippets
from wellspoken.personas.network.encoders import frozen_encoder
from wellspoken.personas.recipe import make_persona_recipe
from wellspoken.personas.storage import load_model
from wellspoken.personas.training import fit_network

RESULTS = Path(__file__).parents[1] / "results"
SEEDS, SIZE = 3, 8
TUNING_TASKS = ["few-lines", "described"]
TASKS = [*TUNING_TASKS, "irc-days", "friends", "tropes-by-line", "tropes-by-film"]
EPOCHS = 4  # To save time. The default is up to 10.
VIEWS = ["network", "others", "classifier", "marks", "embedding"]


def _grid(fixed, **choices):
    return [fixed | dict(zip(choices, each, strict=True)) for each in product(*choices.values())]


VARIANTS = {
    "plain": _grid({}, dropout=[0.1, 0.3, 0.5]),
    "triplet-loss": _grid({}, triplet_loss=[1, 5], margin=[0.2, 0.5]),
    "knowledge-store": _grid({"knowledge_store": True}, hops=[1, 2, 4]),
    "read-write-memory": [
        {"read_write_memory": True, "slots": slots}
        | {"ranking_loss": weight, "memory_classification_loss": weight}
        for slots, weight in product([150, 1000], [0.3, 3])
    ],
    "no-attention": [{"word_attention": False, "snippet_attention": False}],
}


class Task:
    def __init__(self, work, name):
        labels = None if name in ("friends", "few-lines", "irc-days") else work / "tropes.csv"
        self.cast = read_cast(labels) if labels else Cast()
        folder = friends_model(work) if name == "friends" else work / "models" / name
        if not (folder / "persona.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            wellspoken.train_personas(work / name, folder, labels=labels, min_lines=SIZE, epochs=1)
        self.model = load_model(folder)
        self.train, valid, test = (
            [s for s in read_snippets(work / name / f"{split}.csv") if self._has_label(s)]
            for split in corpora.SEASONS
        )
        numbers = {
            name: self.model.number(name) for name in by_speaker(chain(self.train, valid, test))
        }
        self.validation = Validation(valid, numbers, SIZE)
        self.bags = {"calibration": of_each_size(valid), "test": make_bags(test, SIZE)}
        scorer = self.model.matcher.scorer
        self.views = {
            k: scorer.scores(self.model.index, bags).of_labels for k, bags in self.bags.items()
        }

    def _has_label(self, snippet):
        return self.model.number(snippet.speaker) is not None

    def network(self, settings, seed):
        # No early stop: a variant that starts slowly would lose by that alone.
        rest = {"epochs": EPOCHS, "patience": EPOCHS, "seed": seed}
        recipe = make_persona_recipe(None, settings | rest)
        return fit_network(self.train, self.validation, self.model.labels, self.cast, recipe)[0]

    def validated(self, network):
        return {
            "validation": self.validation.accuracy(network.predict(self.validation.bags).logits)
        }

    def tested(self, network, leaves_out):
        """The network is the first view. `leaves_out` also tries the model without each view."""
        sizes = {k: np.array(list(map(len, bags))) for k, bags in self.bags.items()}
        labels = {k: self.validation.labels(bags) for k, bags in self.bags.items()}
        for key, bags in self.bags.items():
            self.views[key][:, 0] = network.predict(bags).logits

        def right(scores, key="test"):
            return float(np.mean(scores.argmax(1) == labels[key]))

        def blended(without=None, key="test"):
            views = {k: each[:, np.array(VIEWS) != without] for k, each in self.views.items()}
            fitted = Calibration.fit(*(each["calibration"] for each in (views, sizes, labels)))
            return right(fitted.logits(views[key], sizes[key]), key)

        return {
            "model_on_validation": blended(key="calibration"),
            "network": right(self.views["test"][:, 0]),
            "model": blended(),
            "without": {view: blended(view) for view in VIEWS if leaves_out},
            "baseline": right(self.model.baseline_scores(self.bags["test"])),
            "largest_class": np.bincount(labels["test"]).max() / len(labels["test"]),
            "decisions": len(labels["test"]),
        }


def rows_in(file):
    file.touch()
    return list(map(json.loads, file.read_text().splitlines()))


def best_settings(variant, tuned):
    def validation(settings):
        return mean(row["validation"] for row in tuned if row["settings"] == settings)

    grid = VARIANTS[variant]
    return max(grid, key=validation) if grid[1:] else grid[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("step", choices=["tune", "measure"])
    parser.add_argument("--tasks", nargs="+", choices=TASKS)
    parser.add_argument("--work", type=Path, default=Path("runs/personas"))
    options = parser.parse_args()
    tune_for_models()
    corpora.write_all(options.data, options.work)
    tuning, results = options.step == "tune", RESULTS / f"persona-{options.step}.jsonl"
    if tuning:
        runs = [
            (name, settings, 0) for name, grid in VARIANTS.items() if grid[1:] for settings in grid
        ]
    else:
        tuned = rows_in(RESULTS / "persona-tune.jsonl")
        runs = [(n, best_settings(n, tuned), seed) for seed in range(SEEDS) for n in VARIANTS]
    _encoder = frozen_encoder(DEFAULT_VECTORS)  # While it is held, no line is read twice.
    for name in options.tasks or (TUNING_TASKS if tuning else TASKS):
        task = Task(options.work, name)
        for variant, settings, seed in runs:
            row = {"task": name, "variant": variant, "settings": settings, "seed": seed}
            is_wanted = variant != "no-attention" or name in TUNING_TASKS
            if is_wanted and not any(row.items() <= done.items() for done in rows_in(results)):
                network = task.network(settings, seed)
                row |= task.validated(network)
                row |= {} if tuning else task.tested(network, leaves_out=variant == "plain")
                with results.open("a") as file:
                    print(json.dumps(row), file=file)


if __name__ == "__main__":
    main()
