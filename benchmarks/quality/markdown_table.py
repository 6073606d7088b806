"""Rows of cells, as the manual's tables."""


def markdown_table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
