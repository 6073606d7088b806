"""The table of variants.py's results: the mean of the seeds, and half their range.

python benchmarks/personas/variants_table.py benchmarks/results/persona-measure.jsonl
"""

import json
import sys
from pathlib import Path
from statistics import mean


def main(file):
    rows = list(map(json.loads, file.read_text().splitlines()))
    tasks, variants = (list(dict.fromkeys(row[key] for row in rows)) for key in ("task", "variant"))
    tasks.sort()

    def line(title, figure, variant="plain"):
        own = [row for row in rows if row["variant"] == variant]
        cells = (_cell([row[figure] for row in own if row["task"] == task]) for task in tasks)
        print(f"| {title} | {' | '.join(cells)} |")

    print(f"| | {' | '.join(tasks)} |\n|{'---|' * (len(tasks) + 1)}")
    line("The largest class", "largest_class")
    line("TF-IDF SVM, own lines", "baseline")
    for figure in ("network", "model"):
        for variant in variants:
            line(f"The {figure}: {variant}", figure, variant)


def _cell(values):
    if not values:
        return ""
    spread = (max(values) - min(values)) / 2
    return f"{mean(values):.3f}" + (f" ±{spread:.3f}" if spread else "")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
