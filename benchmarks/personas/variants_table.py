"""The table of variants.py's results: the mean of the seeds, and half their range.

python benchmarks/personas/variants_table.py
"""

from statistics import mean

from variants import RESULTS, TASKS, VARIANTS, VIEWS, rows_in


def main():
    rows = rows_in(RESULTS / "persona-measure.jsonl")
    rows = [
        row | {f"without {view}": each for view, each in row["without"].items()} for row in rows
    ]

    def line(title, figure, variant="plain"):
        own = [row for row in rows if row["variant"] == variant]
        cells = (_cell([row[figure] for row in own if row["task"] == task]) for task in TASKS)
        print(f"| {title} | {' | '.join(cells)} |")

    print(f"| | {' | '.join(TASKS)} |\n|{'---|' * (len(TASKS) + 1)}")
    line("The largest class", "largest_class")
    line("TF-IDF SVM, own lines", "baseline")
    for figure in ("network", "model"):
        for variant in VARIANTS:
            line(f"The {figure}: {variant}", figure, variant)
    for view in VIEWS:
        line(f"The model without: {view}", f"without {view}")


def _cell(values):
    if not values:
        return ""
    spread = (max(values) - min(values)) / 2
    return f"{mean(values):.3f}" + (f" ±{spread:.3f}" if spread else "")


if __name__ == "__main__":
    main()
