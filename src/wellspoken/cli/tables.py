"""Results as tables for a terminal."""

from collections.abc import Mapping

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from wellspoken.errors import InputError
from wellspoken.metrics.labels import figure, label
from wellspoken.terminal import printable


def literal(text: str, style: str = "") -> Text:
    """Users' text, read neither as markup nor as terminal commands."""
    return Text(printable(text), style)


def show(*renderables: RenderableType) -> None:
    """Print results to standard output."""
    Console(highlight=False).print(Group(*renderables))


def new_table(title: str, *, texts: int = 1, headers: list[str]) -> Table:
    """A table whose first `texts` columns hold text and whose others hold numbers."""
    table = Table(title=literal(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    table.min_width = len(title)
    for index, header in enumerate(headers):
        table.add_column(
            literal(header), justify="left" if index < texts else "right", overflow="fold"
        )
    return table


def scores_table(systems: Mapping[str, Mapping[str, float | None]]) -> RenderableType:
    """Named results of `evaluate` side by side, with the human replies in the last column.

    If some test pairs occur in training, a second table shows the rest.
    """
    first = next(iter(systems.values()))
    for name, scores in systems.items():
        if any(scores[key] != first[key] for key in ("replies", "human_length", "human_dist_2")):
            raise InputError(
                f"{name} did not answer the same prompts as {next(iter(systems))}, so their "
                "scores cannot be compared. Use the same data and limit for both."
            )
    everything = _part("All replies", systems, "")
    if all(scores["unseen_replies"] == scores["replies"] for scores in systems.values()):
        return Group(everything, Text("No test pair occurs in the training data."))
    if not any(scores["unseen_replies"] for scores in systems.values()):
        return Group(everything, Text("Every test pair occurs in the training data."))
    return Group(everything, _part("Pairs not seen in training", systems, "unseen_"))


def _part(title: str, systems: Mapping[str, Mapping[str, float | None]], prefix: str) -> Table:
    table = new_table(title, headers=["", *systems, "Human"])
    first = next(iter(systems.values()))
    keys = dict.fromkeys(key for scores in systems.values() for key in scores)
    for metric in (key for key in keys if not key.startswith(("unseen_", "human_"))):
        values = [scores.get(prefix + metric) for scores in systems.values()]
        values.append(first.get(f"human_{prefix}{metric}"))
        table.add_row(label(metric), *(figure(metric, value) for value in values))
    return table
