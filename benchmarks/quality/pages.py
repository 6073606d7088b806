"""What the pages of tables in this folder are made with."""

import json
from pathlib import Path

HERE = Path(__file__).parent


def committed_rows(name):
    lines = (HERE.parent / "results" / f"{name}.jsonl").read_text().splitlines()
    return list(map(json.loads, lines))


def markdown_table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
