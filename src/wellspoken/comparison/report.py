"""The comparison as one page that needs no other file, and runs no script."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from wellspoken.comparison import charts, highlights
from wellspoken.comparison.findings import Findings
from wellspoken.data import json_lines
from wellspoken.data.files import replacing
from wellspoken.generation.systems import System
from wellspoken.runs.folder import RunFolder

_PROMPTS_SHOWN = 100

_TEMPLATES = Environment(
    loader=PackageLoader("wellspoken.comparison", "."), autoescape=True, undefined=StrictUndefined
)


def write_report(findings: Findings, sources: Mapping[str, System], path: Path) -> None:
    rows = findings.human.rows(unseen=findings.unseen)
    scored = list(findings.systems.values())
    replies = {name: [each.replies[row] for row in rows] for name, each in findings.systems.items()}
    baseline, *others = (each.per_reply("similarity")[rows] for each in scored)
    gaps = np.array(others) - baseline
    gains = gaps[np.abs(gaps).argmax(0), np.arange(len(rows))]
    page = _TEMPLATES.get_template("report.html").render(
        findings=findings,
        colours={name: charts.colour(number) for number, name in enumerate(sources)},
        human_colour=charts.HUMAN_COLOUR,
        distributions=list(charts.distributions(scored, findings.human, rows)),
        curves={name: _curves(sources[name], number) for number, name in enumerate(sources)},
        overused={
            name: {
                "Reply": highlights.overused_replies(said),
                "Phrase": highlights.overused_phrases(said),
            }
            for name, said in replies.items()
        },
        replies=replies,
        gains=gains,
        shown=highlights.extremes_first(gains)[:_PROMPTS_SHOWN],
    )
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _curves(system: System, number: int) -> list[charts.Chart]:
    # Stages run one after another, so their logs' ages give the order.
    logs = sorted(
        RunFolder(system.location).logs.glob("*.jsonl"), key=lambda log: log.stat().st_mtime
    )
    return [
        chart
        for log in logs
        for chart in charts.training_curves(log.stem, [e for _, e in json_lines(log)], number)
    ]
