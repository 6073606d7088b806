"""What `compare` prints: the verdict first, and then what it stands on."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from wellspoken.cli.tables import literal, new_table
from wellspoken.comparison.findings import Findings, Row


def comparison_table(findings: Findings) -> RenderableType:
    return Group(*_verdicts(findings), literal(f"{findings.judged.basis}\n"), *_tables(findings))


def _verdicts(findings: Findings) -> Iterator[Text]:
    for name, verdict in findings.verdicts.items():
        yield literal(f"{name} against {findings.baseline}: {verdict['text']}", "bold")
        yield from (literal(f"  Better: {each}", "green") for each in verdict["better"].values())
        yield from (literal(f"  Worse: {each}", "red") for each in verdict["worse"].values())
        yield from (literal(f"  To try: {each}") for each in verdict["advice"])


def _tables(findings: Findings) -> Iterator[RenderableType]:
    title = f"Faults, in the replies to {len(findings.judged.human):,} prompts"
    yield _table(title, findings, findings.fault_rows(), with_gaps=False)
    yield _table(
        f"Word counts, on {findings.scope}", findings, findings.metric_rows(), with_gaps=True
    )
    for name, verdict in findings.verdicts.items():
        yield literal(f"{name}: {verdict['word_counts']}")
        yield from (literal(f"  Warning: {each}", "yellow") for each in verdict["warnings"])


def _table(title: str, findings: Findings, rows: Iterable[Row], with_gaps: bool) -> Table:
    baseline, *others = findings.systems
    width = 2 if with_gaps else 1
    named = (header for name in others for header in (name, "95% of gap")[:width])
    table = new_table(title, headers=["", baseline, *named, "Human"])
    for row in rows:
        first, *cells, human = row.cells
        shown: list[Text] = []
        for cell in cells:
            style = ("bold" if cell.shift else "", "green", "red")[cell.direction]
            shown += (literal(cell.score, style), literal(cell.gap, style or "dim"))[:width]
        table.add_row(row.label, first.score, *shown, human.score)
    return table
