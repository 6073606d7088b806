"""Train, reply and score every system of a plan. Run it again to go on where it stopped.

    python benchmarks/quality/run.py DATA_FOLDER PLAN... [--only SYSTEM...] [--work DIR]

DATA_FOLDER holds dailydialog/ and personachat/. The plans are in plans.py. Runs and replies stay
in the work folder; each score is appended to its results.jsonl as it arrives.
"""

from plans import PLANS
from running import complete, place_of, shared_arguments


def main():
    parser = shared_arguments(__doc__)
    parser.add_argument("plans", nargs="+", choices=PLANS)
    options = parser.parse_args()
    systems = [system for name in options.plans for system in PLANS[name]()]
    complete(systems, place_of(options), options)


if __name__ == "__main__":
    main()
