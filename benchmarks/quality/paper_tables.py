"""The paper's Tables 1 to 3 and its Figure 2, from the scores of the grid.

python benchmarks/quality/paper_tables.py

That writes paper-tables.md and attribute-gains.png beside this file, from the committed scores.
"""

import csv
from functools import cache
from itertools import product
from math import nan
from pathlib import Path
from statistics import mean

from grid import (
    ABLATIONS,
    ALONE,
    ATTRIBUTES,
    JUDGED,
    METHODS,
    MODELS,
    OURS,
    PRETRAINED_PROMPTS,
    SEEDS,
    name_of,
)
from matplotlib.figure import Figure
from pages import HERE, committed_rows, markdown_table
from systems import TURNS_ONLY

from wellspoken.comparison.charts import colour

PAPER = {"bleu": "BLEU", "smoothed_bleu": "Smoothed BLEU", "dist_1": "Dist-1", "dist_2": "Dist-2"}
PAPER |= {"ent_1": "Ent-1", "ent_2": "Ent-2"}
# Nonsense, parroting or rambling can win the paper's metrics, but not these as well.
CHECKS = {"chrf": "chrF", "similarity": "Similarity", "repeats": "Repeats %", "echo": "Echo %"}
CHECKS |= {"length": "Words", "commonest": "Commonest %"}
DIGITS = {"similarity": 3, "repeats": 1, "echo": 1, "length": 1, "commonest": 1}
NAMES = {"hred": "HRED", "transformer": "Transformer"}

LEGEND = f"""# The paper's tables

`paper_tables.py` writes this page; [Reproducing the paper](README.md) has the
method. The paper's figure is in brackets, its BLEU beside our smoothed one. `{OURS}` is
[our change to the method](../../docs/explanation/research.md#our-change-the-kl-on-the-negative).

± is half the range of three seeds. Other rows have the first seed only. A table's last column
compares each seed with the same seed of `mle`: Dist-2 over the prompts not seen in training, and
the judge over {JUDGED} evenly spaced prompts. A row of the paper's that is absent was not measured.
"""


def tables(results):
    def transformer(variants):
        return [Row(f"`{variant}`", _runs(results, variant), variant) for variant in variants]

    def models(corpus):
        constant = results.get(f"{corpus}-constant")
        found = [Row("One constant reply", [constant] if constant else [])]
        for model, variant in product(MODELS, ("mle", "attribute", OURS)):
            if runs := _runs(results, variant, corpus, model):
                name = NAMES.get(model) or Path(runs[0]["recipe"]["model"]).name
                found.append(Row(f"{name}, `{variant}`", runs, variant, corpus, model))
        return found

    pretrained = (
        f"A pretrained model answers the first {PRETRAINED_PROMPTS:,} prompts only, which raises "
        "Dist-n. The paper's is BlenderBot-small."
    )
    partial = (
        "The training file is partial (2,754 of about 8,900 dialogues) and the personas are left "
        "out, so our figures do not compare with published ones."
    )
    same = "DailyDialog, with the Transformer of Table 1."
    ours_alone = [f"{OURS}-{name}" for name in ALONE]
    sections = {
        f"Table 1: DailyDialog\n\n{pretrained}": models("dailydialog"),
        f"Table 1: PersonaChat\n\n{partial}": models("personachat-turns"),
        f"Table 2: ablations\n\n{same}": transformer(
            ["mle", *ABLATIONS, "attribute", *ours_alone, OURS]
        ),
        f"Table 3: other methods\n\n{same}": transformer(
            ["mle", *METHODS, "attribute", OURS, "wellspoken"]
        ),
    }
    return "\n".join([LEGEND, *(f"## {k}\n\n{_two_tables(rows)}" for k, rows in sections.items())])


def _runs(results, variant, corpus="dailydialog", model="transformer"):
    names = (name_of(variant, seed, corpus, model) for seed in range(SEEDS))
    return [results[name] for name in names if name in results]


class Row:
    def __init__(self, label, runs, variant=None, corpus="dailydialog", model="transformer"):
        self.label, self.runs = label, runs
        self.compared = [run for run in runs if "against" in run]
        self.printed = _printed_figures().get((corpus.removesuffix(TURNS_ONLY), model, variant), {})

    def cell(self, metric):
        ours = [run["scores"][metric] for run in self.runs]
        theirs = f" ({self.printed[metric]})" if metric in self.printed else ""
        return _over_seeds(ours, DIGITS.get(metric, 2)) + theirs

    def people(self, metric):
        score = self.runs[0]["scores"].get(f"human_{metric}")
        return "" if score is None else f"{score:.{DIGITS.get(metric, 2)}f}"

    def gain(self):
        ratios = [run["against"]["dist_2"]["ratio"] for run in self.compared]
        return "; ".join("{:.2f} ({:.2f} to {:.2f})".format(*ratio) for ratio in ratios if ratio)

    def quality(self):
        return _over_seeds([run["judge"]["quality"] for run in self.runs], 2)

    def votes(self):
        return "; ".join("{won}:{lost}".format(**run["judge"]) for run in self.compared)


def _over_seeds(figures, digits):
    spread = f" ±{(max(figures) - min(figures)) / 2:.{digits}f}" if len(figures) > 1 else ""
    return f"{mean(figures):.{digits}f}{spread}"


@cache
def _printed_figures():
    with (HERE / "paper_figures.csv").open() as file:
        return {(row["corpus"], row["model"], row["variant"]): row for row in csv.DictReader(file)}


def _two_tables(rows):
    rows = [row for row in rows if row.runs]
    if not rows:
        return "Not measured.\n"
    figures = [[row.label, *map(row.cell, PAPER), row.gain()] for row in rows]
    figures.append(["People", *map(rows[0].people, PAPER), ""])
    checks = [[row.label, *map(row.cell, CHECKS), row.quality(), row.votes()] for row in rows]
    checks.append(["People", *map(rows[0].people, CHECKS), "", ""])
    gain, judge = "Dist-2 over `mle`'s (95% interval)", ["Judge's quality", "Won:lost"]
    first = markdown_table(["", *PAPER.values(), gain], figures)
    return first + "\n" + markdown_table(["", *CHECKS.values(), *judge], checks)


def draw_attribute_gains(results, picture):
    """Each attribute when it is the only one, beside what another seed of `mle` does to it."""
    figure = Figure(figsize=(8, 3), layout="constrained")
    figure.supylabel("Gain over mle, %", fontsize="medium")
    for axes, name in zip(figure.subplots(ncols=len(ATTRIBUTES)), ATTRIBUTES, strict=True):
        axes.set(xlabel=name, xticks=[], xlim=(-0.6, 2.6))
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.axhline(0, color="black", linewidth=0.8)
        sign, bars = -100 if name == "repetitiveness" else 100, []
        for side, variant in enumerate([f"only-{name}", f"{OURS}-only-{name}"]):
            only = results[name_of(variant)]["against"][name]
            baseline = only["baseline"] or nan  # Nothing is a share of zero, so no bar is drawn.
            gain, *ends = (sign * each / baseline for each in only["difference"])
            bars.append(axes.bar(side, gain, color=colour(side)))
            (interval,) = axes.plot([side] * 2, ends, color="black")
        others = [results[name_of("mle", s)]["scores"][f"unseen_{name}"] for s in range(1, SEEDS)]
        noise = [sign * (other / baseline - 1) for other in others]
        (seeds,) = axes.plot([2] * len(noise), noise, "x", color="black")
    labels = "The paper's method", "With our change", "95% interval", "mle, other seeds"
    figure.legend(
        (*bars, interval, seeds), labels, loc="outside upper center", ncols=4, frameon=False
    )
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    committed = {result["system"]: result for result in committed_rows("grid")}
    (HERE / "paper-tables.md").write_text(tables(committed), "utf-8")
    draw_attribute_gains(committed, HERE / "attribute-gains.png")
