"""The comparison as one page that needs no other file, and runs no script."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from wellspoken.comparison import charts
from wellspoken.comparison.findings import Findings
from wellspoken.comparison.judging import Judgment
from wellspoken.data import json_lines
from wellspoken.data.files.text import replacing
from wellspoken.generation.reply import Completion, Reply
from wellspoken.generation.systems import System
from wellspoken.judges.base import FAULTS, marked
from wellspoken.judges.verdict import having
from wellspoken.metrics.labels import label
from wellspoken.runs.folder import RunFolder
from wellspoken.text.ngrams import ngrams
from wellspoken.text.overlap import wording
from wellspoken.text.words import words

_MOST_OF_AN_OUTCOME, _MOST_TIES, _MOST_OF_A_FAULT = 40, 10, 5
_HABITS_SHOWN = 6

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


def write_report(findings: Findings, systems: Sequence[System], path: Path) -> None:
    names = list(findings.systems)
    rows = findings.human.rows(unseen=findings.unseen)
    scored = list(findings.systems.values())
    replies = {name: [each.replies[row] for row in rows] for name, each in findings.systems.items()}
    page = _TEMPLATES.get_template("report.html").render(
        findings=findings,
        judged=findings.judged,
        colours={name: charts.colour(number) for number, name in enumerate(names)},
        human_colour=charts.HUMAN_COLOUR,
        examples={name: list(_examples(findings.judged, name)) for name in findings.gaps}
        or {findings.baseline: list(_examples_alone(findings.judged))},
        distributions=list(charts.distributions(scored, findings.human, rows)),
        curves={name: _curves(systems[number], number) for number, name in enumerate(names)},
        overused={
            name: {
                "Reply": overused_replies(said),
                "Opening": overused_openings(said),
                "Phrase": overused_phrases(said),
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
        rows = [row for row, each in enumerate(judged.verdicts[name].outcomes) if each == outcome]
        rows.sort(key=lambda row: -outcome * gains[row])  # The clearest first.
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


class Habit(NamedTuple):
    text: str
    share: float  # of the system's replies
    human_share: float


def overused_replies(replies: Sequence[Reply]) -> list[Habit]:
    spelt = {wording(reply.reply): reply.reply for reply in replies}
    habits = _overused(replies, lambda text: [wording(text)])
    return [habit._replace(text=spelt[habit.text]) for habit in habits]


def overused_phrases(replies: Sequence[Reply]) -> list[Habit]:
    return _overused(replies, lambda text: map(" ".join, ngrams(words(text), 3)))


def overused_openings(replies: Sequence[Reply]) -> list[Habit]:
    return _overused(replies, lambda text: words(text)[:1])


def _overused(replies: Sequence[Reply], parts: Callable[[str], Iterable[str]]) -> list[Habit]:
    """What the system says twice or more, by how much more often than people."""
    said = Counter(part for reply in replies for part in dict.fromkeys(parts(reply.reply)))
    human = Counter(part for reply in replies for part in set(parts(reply.reference)))
    excess = Counter({part: count - human[part] for part, count in said.items() if count > 1})
    return [
        Habit(part, said[part] / len(replies), human[part] / len(replies))
        for part, _ in (+excess).most_common(_HABITS_SHOWN)
    ]
