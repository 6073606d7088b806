"""Variety against similarity to the reference, for every validation trial of the plan `rivals`.

python benchmarks/quality/plot.py benchmarks/results/recipe.jsonl benchmarks/quality/rivals.png
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from wellspoken.comparison.charts import colour


def family(result):
    decoding, objective = result["decoding"], result["system"].partition("-")[0]
    if objective != "mle" or not decoding:
        return objective
    if "guidance" in decoding:
        return "mle, guidance (twice the cost a reply)"
    return "mle, sampling" if "temperature" in decoding else "mle, repetition penalties"


def main(results, picture):
    trials = map(json.loads, Path(results).read_text().splitlines())
    curves = defaultdict(list)
    for trial in (each for each in trials if each["split"] == "validation"):
        scores = trial["scores"]
        curves[family(trial)].append((scores["unseen_dist_2"], scores["unseen_similarity"]))

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Dist-2, %", ylabel="Similarity to the reference")
    axes.spines[["top", "right"]].set_visible(False)
    plain = curves.pop("mle")
    axes.plot(*plain[0], "s", color="black", label="mle", zorder=3)
    for number, name in enumerate(sorted(curves, key=lambda name: name != "wellspoken")):
        # Every system becomes plain fine-tuning at its mildest.
        points = plain + sorted(curves[name])
        axes.plot(*zip(*points, strict=True), "o-", color=colour(number), label=name, linewidth=1)
    axes.axvline(scores["human_unseen_dist_2"], color="grey", linestyle=":", label="people")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=8)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
