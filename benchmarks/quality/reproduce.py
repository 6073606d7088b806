"""Train the paper's grid, and write its tables. Run it again to go on where it stopped.

    python benchmarks/quality/reproduce.py DATA_FOLDER [--pretrained MODEL] [--budget TIMES]

DATA_FOLDER holds dailydialog/ and personachat/. The work folder gets results.jsonl, tables.md and
attribute-gains.png. Another model or budget needs a work folder of its own.
"""

from grid import grid
from paper_tables import draw_attribute_gains, tables
from running import complete, place_of, shared_arguments


def main():
    parser = shared_arguments(__doc__, work="runs/paper")
    parser.add_argument("--pretrained", default="google-t5/t5-small", metavar="MODEL")
    parser.add_argument("--budget", type=float, default=1, help="multiplies every run's updates")
    options = parser.parse_args()
    place = place_of(options)
    complete(list(grid(options.pretrained, options.budget)), place, options)
    if not options.only:
        results = place.results_by_system()
        page = tables(results, options.pretrained, options.budget)
        (place.work / "tables.md").write_text(page, "utf-8")
        draw_attribute_gains(results, place.work / "attribute-gains.png")


if __name__ == "__main__":
    main()
