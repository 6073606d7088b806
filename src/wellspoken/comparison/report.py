"""The comparison as one page that needs no other file, and runs no script."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from wellspoken.comparison import charts, highlights
from wellspoken.comparison.findings import Findings
from wellspoken.comparison.judging import Judgment
from wellspoken.data import json_lines
from wellspoken.data.files.text import replacing
from wellspoken.generation.reply import Completion
from wellspoken.generation.systems import System
from wellspoken.judges.base import FAULTS, marked
from wellspoken.judges.verdict import having
from wellspoken.metrics.labels import label
from wellspoken.runs.folder import RunFolder

_MOST_OF_AN_OUTCOME, _MOST_TIES, _MOST_OF_A_FAULT = 40, 10, 5

_TEMPLATES = Environment(
    loader=PackageLoader("wellspoken.comparison"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"marked": marked, "label": label}
_TEMPLATES.filters["text"] = lambda message: Completion(message).text


class Examples(NamedTuple):
    """Some prompts to read. `key` ends the address of their place on the page."""

    key: str
    title: str
    rows: list[int]
    total: int


def write_report(findings: Findings, sources: Mapping[str, System], path: Path) -> None:
    rows = findings.human.rows(unseen=findings.unseen)
    scored = list(findings.systems.values())
    replies = {name: [each.replies[row] for row in rows] for name, each in findings.systems.items()}
    page = _TEMPLATES.get_template("report.html").render(
        findings=findings,
        judged=findings.judged,
        colours={name: charts.colour(number) for number, name in enumerate(sources)},
        human_colour=charts.HUMAN_COLOUR,
        examples={name: list(_examples(findings.judged, name)) for name in findings.gaps}
        or {findings.baseline: list(_examples_alone(findings.judged))},
        distributions=list(charts.distributions(scored, findings.human, rows)),
        curves={name: _curves(sources[name], number) for number, name in enumerate(sources)},
        overused={
            name: {
                "Reply": highlights.overused_replies(said),
                "Opening": highlights.overused_openings(said),
                "Phrase": highlights.overused_phrases(said),
            }
            for name, said in replies.items()
        },
    )
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _examples(judged: Judgment, name: str) -> Iterator[Examples]:
    """The losses, wins and ties; then for each fault, where only one of the two systems has it."""
    gains = judged.gains(name)
    for key, outcome in (("losses", -1), ("wins", 1), ("ties", 0)):
        rows = highlights.ranked(judged.verdicts[name].outcomes, gains, outcome)
        most = _MOST_OF_AN_OUTCOME if outcome else _MOST_TIES
        yield Examples(key, key.capitalize(), rows[:most], len(rows))
    for fault in FAULTS:
        before, after = (having(fault, judged.assessments[s]) for s in (judged.baseline, name))
        for way, title, only in (
            ("worse", "new", after & ~before),
            ("better", "gone", before & ~after),
        ):
            rows = sorted(only.nonzero()[0].tolist(), key=lambda row: -abs(gains[row]))
            yield Examples(
                f"{way}-{fault}", f"{label(fault)}: {title}", rows[:_MOST_OF_A_FAULT], len(rows)
            )


def _examples_alone(judged: Judgment) -> Iterator[Examples]:
    own = judged.assessments[judged.baseline]
    worst_first = sorted(range(len(own)), key=lambda row: own[row].quality)
    for key, title, is_sent in (("held", "Would not send", False), ("sent", "Would send", True)):
        rows = [row for row in worst_first if own[row].would_send == is_sent]
        yield Examples(key, title, rows[:_MOST_OF_AN_OUTCOME], len(rows))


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
