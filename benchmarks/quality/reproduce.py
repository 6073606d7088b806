"""Train the paper's grid, and write its tables. Run it again to go on where it stopped.

    python benchmarks/quality/reproduce.py DATA_FOLDER [--models MODEL...] [--budget TIMES]

DATA_FOLDER holds dailydialog/ and personachat/. The work folder gets results.jsonl, tables.md and
attribute-gains.png. Another pretrained model or budget needs a work folder of its own.
"""

from grid import MODELS, PRETRAINED, grid
from paper_tables import draw_attribute_gains, tables
from running import complete, place_of, shared_arguments


def main():
    parser = shared_arguments(__doc__, work="runs/paper")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--pretrained", default=PRETRAINED, metavar="MODEL")
    parser.add_argument("--budget", type=float, default=1, help="multiplies every run's updates")
    options = parser.parse_args()
    place = place_of(options)
    complete(list(grid(options.pretrained, options.budget, options.models)), place, options)
    results = place.results_by_system()
    if not options.only and "transformer" in options.models:
        (place.work / "tables.md").write_text(tables(results), "utf-8")
        draw_attribute_gains(results, place.work / "attribute-gains.png")


if __name__ == "__main__":
    main()
