"""What the `persona` commands print."""

from collections import Counter
from itertools import islice
from typing import Any

from rich.console import Group, RenderableType

from wellspoken.cli.tables import literal, new_table

_SYSTEMS = {"": "The model", "own_lines_": "The model, own lines only", "baseline_": "TF-IDF"}
_MOST_COLUMNS, _MOST_ROWS = 8, 12


def evaluation_tables(scores: dict[str, Any]) -> RenderableType:
    title = f"{scores['decisions']:,} decisions, each from {scores['snippets']} snippets"
    table = new_table(title, headers=["", "Accuracy", "95% interval", "Macro F1"])
    for prefix, name in _SYSTEMS.items():
        interval = "{:.3f} to {:.3f}".format(*scores[f"{prefix}accuracy_interval"])
        accuracy, f1 = scores[f"{prefix}accuracy"], scores[f"{prefix}macro_f1"]
        table.add_row(name, f"{accuracy:.3f}", interval, f"{f1:.3f}")
    table.add_row("Always the largest class", f"{scores['largest_class']:.3f}")
    gap = f"Its confidence is off by {scores['calibration_error']:.3f} on average.\n"
    return Group(table, literal(gap), _confusion(scores["labels"], scores["confusion"]))


def _confusion(labels: list[str], counts: list[list[int]]) -> RenderableType:
    if len(labels) <= _MOST_COLUMNS:
        numbers = [str(number) for number in range(1, len(labels) + 1)]
        table = new_table("Who was taken for whom", headers=["Truly", *numbers])
        for number, label, row in zip(numbers, labels, counts, strict=True):
            table.add_row(literal(f"{number} {label}"), *map(str, row))
        return table
    cells = {(a, b): n for a, row in enumerate(counts) for b, n in enumerate(row) if n and a != b}
    headers = ["Truly", "Taken for", "Times"]
    table = new_table("The commonest mistakes; --json has all", texts=2, headers=headers)
    for (truly, taken), times in Counter(cells).most_common(_MOST_ROWS):
        table.add_row(literal(labels[truly]), literal(labels[taken]), str(times))
    return table


def identity_tables(found: dict[str, Any], top: int) -> RenderableType:
    labels = new_table("Sounds like", headers=["Persona", "Probability"])
    none = found["none_of_these"]
    rows = [(label, (1 - (none or 0)) * share) for label, share in found["labels"].items()][:top]
    rows += [] if none is None else [("None of these", none)]
    for label, probability in sorted(rows, key=lambda row: -row[1]):
        labels.add_row(literal(label), f"{probability:.1%}")
    headers = ["Line", "Words attended to", "Telling words", "Attention"]
    lines = new_table("The lines attended to most", texts=3, headers=headers)
    for line in sorted(found["lines"], key=lambda line: -line["attention"])[:_MOST_ROWS]:
        words = (literal(" · ".join(line[key])) for key in ("attended_words", "telling_words"))
        lines.add_row(literal(line["line"]), *words, f"{line['attention']:.0%}")
    return Group(labels, lines)


def similarity_table(found: dict[str, dict[str, float]], top: int) -> RenderableType:
    table = new_table("Who sounds alike", texts=2, headers=["Persona", "Nearest", "Similarity"])
    for name, others in found.items():
        for rank, (other, value) in enumerate(islice(others.items(), top)):
            table.add_row(literal("" if rank else name), literal(other), f"{value:.2f}")
    return table


def cluster_table(found: dict[str, Any]) -> RenderableType:
    purity = "" if found["purity"] is None else f", with a purity of {found['purity']:.3f}"
    title = f"{found['clusters']} clusters{purity}"
    table = new_table(title, texts=2, headers=["Cluster", "Speakers", "Points"])
    for number in range(found["clusters"]):
        members = Counter(p["speaker"] for p in found["points"] if p["cluster"] == number)
        names = [f"{s} ({n})" if n > 1 else s for s, n in members.most_common(_MOST_ROWS)]
        more = ", ..." if len(members) > _MOST_ROWS else ""
        table.add_row(str(number), literal(", ".join(names) + more), str(members.total()))
    return table
