"""`compare`: reply, score, and say which is better."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wellspoken.comparison.findings import Findings
from wellspoken.comparison.measuring import measure
from wellspoken.data import Source
from wellspoken.data.files import check_writable
from wellspoken.errors import InputError
from wellspoken.generation.systems import Location, names_of


def compare(
    systems: Sequence[Location], data: Source | None = None, **options: Any
) -> dict[str, Any]:
    """Compare runs, models, servers or replies files with the first, on the prompts of `data`.

    The options are those of `evaluate`, and `report` for the page's path.
    """
    return findings_of(systems, data, **options).as_json()


def findings_of(
    systems: Sequence[Location],
    data: Source | None = None,
    *,
    report: str | Path | None = None,
    **options: Any,
) -> Findings:
    if isinstance(systems, str | Path) or len(systems) < 2:
        raise InputError("Comparing takes two systems or more. Name the baseline first.")
    if report is not None:
        check_writable(Path(report), *systems, data, options.get("train"), options.get("system"))
    measured = measure(systems, data, **options)
    found = dict(zip(names_of(measured.prompts.systems), measured.prompts.systems, strict=True))
    human = measured.evaluator.score_human(measured.scored[0].replies)
    findings = Findings(dict(zip(found, measured.scored, strict=True)), human)
    if report is not None:
        from wellspoken.comparison.report import write_report  # Imports matplotlib.

        write_report(findings, found, Path(report))
    measured.prompts.finish()
    return findings
