"""What the commands print. It is imported only once there is a result, as it is slow to load."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from wellspoken.metrics.labels import figure, label
from wellspoken.terminal import printable

if TYPE_CHECKING:
    from wellspoken.comparison.findings import Findings, Row
    from wellspoken.comparison.votes.results import Results
    from wellspoken.metrics.inspection import Inspection, Overlap
    from wellspoken.training.profiler import Estimate

_LONGEST_CELL, _MOST_COLUMNS, _MOST_ROWS = 200, 8, 12
_WHY_NO_KAPPA = {
    "all agree": "All agree: where a pair has several votes, every vote went the same way.",
    "one judge": "One judge: kappa needs a pair that two people voted on.",
}
_CLASSIFIERS = {"": "The model", "own_lines_": "The model, own lines only", "baseline_": "TF-IDF"}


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


# inspect


def inspection_tables(found: "Inspection") -> Iterator[RenderableType]:
    yield _contents(found)
    yield from map(literal, found["remarks"])
    if personal := found["personal"]:
        yield _counts("Personal details, which --redact swaps", {}, personal)
    yield _attributes(found)
    yield _blandest(found["blandest"])
    if found["commonest"]:
        yield _commonest(found["commonest"], found["replies"])
    for split, other in found["overlap"].items():
        yield _overlap(split, other)
        yield from map(literal, other["remarks"])
    if found["tokens"]:
        yield from _tokens(found["tokens"])


def _contents(found: "Inspection") -> Table:
    duplicates = found["duplicates"]
    rows = {
        "Conversations": f"{found['conversations']:,}",
        "Turns": f"{found['turns']:,}",
        "Replies": f"{found['replies']:,}",
        "Copies of an earlier conversation": _share(
            duplicates["conversations"], found["conversations"]
        ),
        "Copies of an earlier pair": _share(duplicates["pairs"], found["replies"]),
    }
    return _counts(f"Read as {found['format']}", rows, found["notes"])


def _attributes(found: "Inspection") -> Table:
    title = "Replies"
    if found["scored_replies"] < found["replies"]:
        title += f" (attributes of {found['scored_replies']:,} drawn at random)"
    table = new_table(title, headers=["", "Mean", "Least", "10%", "Median", "90%", "Most"])
    table.add_row("Length in words", *(f"{n:,.1f}" for n in found["reply_words"].values()))
    for name, spread in found["attributes"].items():
        table.add_row(name.capitalize(), *(f"{value:.2f}" for value in spread.values()))
    return table


def _blandest(examples: list[dict[str, Any]]) -> Table:
    table = new_table("Blandest replies", texts=2, headers=["After", "Reply"])
    for example in examples:
        table.add_row(_cell(example["last_turn"]), _cell(example["reply"]))
    return table


def _commonest(examples: list[dict[str, Any]], replies: int) -> Table:
    table = new_table("Commonest replies", headers=["Reply", "Count"])
    for example in examples:
        table.add_row(_cell(example["reply"]), _share(example["count"], replies))
    return table


def _overlap(split: str, other: "Overlap") -> Table:
    rows = {
        "Conversations": f"{other['conversations']:,}",
        "Replies": f"{other['replies']:,}",
        "Conversations also in training": _share(
            other["seen_conversations"], other["conversations"]
        ),
        "Pairs also in training": _share(other["seen_pairs"], other["replies"]),
    }
    return _counts(f"The {split} data", rows, other["notes"])


def _tokens(tokens: dict[str, Any]) -> Iterator[RenderableType]:
    rows = {"Tokens": f"{tokens['total']:,}", "Trained": _share(tokens["trained"], tokens["total"])}
    yield _counts(f"With {tokens['model']}", rows, tokens["notes"])
    for number, spans in enumerate(tokens["examples"], 1):
        yield Text(f"Example {number}, with the trained tokens in ⟦brackets⟧", "bold")
        # Brackets as well as colour, so that the marks survive a pipe.
        yield Text.assemble(
            *(
                literal(f"⟦{span['text']}⟧", "green") if span["trained"] else literal(span["text"])
                for span in spans
            ),
            "\n",
        )


def _counts(title: str, rows: dict[str, str], notes: dict[str, int]) -> Table:
    table = new_table(title, headers=["", "Count"])
    for name, value in rows.items():
        table.add_row(name, value)
    for cause, count in notes.items():
        table.add_row(literal(cause[:1].upper() + cause[1:]), f"{count:,}")
    return table


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})"


def _cell(text: str) -> Text:
    return literal(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}...")


# train --dry-run


def estimate_lines(estimate: "Estimate") -> list[str]:
    rows = {}
    if estimate.tokens is not None:
        rows["Tokens"] = f"{estimate.tokens:,} an epoch, of which {estimate.reply_tokens:,} train"
    if estimate.seconds is not None and estimate.peak_memory is not None:
        rows["Updates"] = ", ".join(f"{n:,} ({stage})" for stage, n in estimate.updates.items())
        rows["Time"] = f"about {_duration(estimate.seconds)}"
        rows["Peak memory"] = f"about {_gigabytes(estimate.peak_memory)}"
    if estimate.weights is not None:
        rows["Weights"] = f"{_gigabytes(estimate.weights)}, with gradients and optimiser state"
    lines = [f"{name + ':':13}{value}" for name, value in rows.items()]
    verdict = "fits" if estimate.fits else "does not fit"
    lines.append(f"It {verdict} this device's {_gigabytes(estimate.available)}.")
    if estimate.savings:
        lines.append("For less memory:")
    for flags, saved in estimate.savings.items():
        lines.append(f"  {flags}" + (f"  (saves {_gigabytes(saved)})" if saved else ""))
    return lines


def _gigabytes(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e8 else f"{count / 1e6:.0f} MB"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.1f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


# evaluate and compare


def scores_table(name: str, scores: Mapping[str, Any]) -> RenderableType:
    """What `evaluate` found. If some test pairs occur in training, a second table has the rest."""
    from wellspoken.judges.explanation import would_send
    from wellspoken.judges.verdict import SendRate

    def rate(key: str) -> SendRate | None:
        ends = (scores[key + end] / 100 for end in ("", "_low", "_high"))
        return None if scores[key] is None else SendRate(*ends)

    rest: RenderableType = _part("Pairs not seen in training", name, scores, "unseen_")
    if scores["unseen_replies"] == scores["replies"]:
        rest = Text("No test pair occurs in the training data.")
    elif not scores["unseen_replies"]:
        rest = Text("Every test pair occurs in the training data.")
    headline = literal(would_send(name, rate("would_send"), rate("human_would_send")), "bold")
    return Group(headline, _part("All replies", name, scores, ""), rest)


def _part(title: str, name: str, scores: Mapping[str, Any], prefix: str) -> Table:
    table = new_table(title, headers=["", name, "Human"])
    for metric in (key for key in scores if not key.startswith(("unseen_", "human_", "would_"))):
        values = scores.get(prefix + metric), scores.get(f"human_{prefix}{metric}")
        table.add_row(label(metric), *(figure(metric, value) for value in values))
    return table


def comparison_table(findings: "Findings") -> RenderableType:
    headlines = (literal(each, "bold") for each in findings.headlines)
    return Group(
        *headlines,
        *_verdicts(findings),
        literal(f"{findings.judged.basis}\n"),
        *_measures(findings),
    )


def _verdicts(findings: "Findings") -> Iterator[Text]:
    for name, verdict in findings.verdicts.items():
        yield literal(f"{name} against {findings.baseline}: {verdict['text']}", "bold")
        yield from (literal(f"  Better: {each}", "green") for each in verdict["better"].values())
        yield from (literal(f"  Worse: {each}", "red") for each in verdict["worse"].values())
        yield from (literal(f"  To try: {each}") for each in verdict["advice"])


def _measures(findings: "Findings") -> Iterator[RenderableType]:
    title = f"Faults, in the replies to {len(findings.judged.human):,} prompts"
    yield _by_system(title, findings, findings.fault_rows(), with_gaps=False)
    yield _by_system(
        f"Word counts, on {findings.scope}", findings, findings.metric_rows(), with_gaps=True
    )
    for name, verdict in findings.verdicts.items():
        yield literal(f"{name}: {verdict['word_counts']}")
        yield from (literal(f"  Warning: {each}", "yellow") for each in verdict["warnings"])


def _by_system(title: str, findings: "Findings", rows: Iterable["Row"], with_gaps: bool) -> Table:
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


# votes


def votes_table(found: "Results") -> RenderableType:
    if found["local_judge"] is None:
        return literal("Nobody has voted yet.")
    headers = ["", "Win %", "Loss %", "Tie %", "Fleiss' kappa", "Sign test, p"]
    table = new_table(f"{found['system']} against {found['baseline']}", headers=headers)
    for criterion, row in found["criteria"].items():
        table.add_row(
            criterion.capitalize(),
            *(f"{row[key]:.1f}" for key in ("win", "loss", "tie")),
            found["no_kappa"].get(criterion) or f"{row['kappa']:.2f}",
            "no winners" if row["p"] is None else f"{row['p']:.2g}",
        )
    return Group(table, *map(literal, _remarks(found)), "", _judge_table(found["local_judge"]))


def _judge_table(found: Mapping[str, Any]) -> RenderableType:
    headers = ["", "Agreed", "Disagreed", "Undecided", "Agreed %", "95% interval"]
    table = new_table("The local judge, on the pairs that people decided", headers=headers)
    for name, row in {"all criteria": found, **found["criteria"]}.items():
        counts = (str(row[key]) for key in ("agreed", "disagreed", "undecided"))
        shares = ["no pairs", ""]
        if row["interval"]:
            shares = [f"{row['agreement']:.0f}", "{:.0f} to {:.0f}".format(*row["interval"])]
        table.add_row(name.capitalize(), *counts, *shares)
    meaning = "The share leaves out the pairs that it left undecided. A coin would get 50."
    return Group(table, literal(meaning), literal(found["basis"]))


def _remarks(found: "Results") -> Iterator[str]:
    yield f"A win is a vote for {found['system']}, and a loss a vote for {found['baseline']}."
    yield "Kappa is 1 if the judges always agree, and 0 if they agree only by chance."
    yield from (_WHY_NO_KAPPA[reason] for reason in dict.fromkeys(found["no_kappa"].values()))
    yield "A p below 0.05 says that the gap between wins and losses is hardly chance."
    if found["identical"]:
        yield f"Pairs of identical replies, which tie without being shown: {found['identical']}"
    judges = ", ".join(f"{name} {count}" for name, count in found["judges"].items())
    yield f"Pairs judged, of {found['pairs']}: {judges}"


# persona


def evaluation_tables(scores: dict[str, Any]) -> RenderableType:
    title = f"{scores['decisions']:,} decisions, each from {scores['snippets']} snippets"
    table = new_table(title, headers=["", "Accuracy", "95% interval", "Macro F1"])
    for prefix, name in _CLASSIFIERS.items():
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
        for number, name, row in zip(numbers, labels, counts, strict=True):
            table.add_row(literal(f"{number} {name}"), *map(str, row))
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
    rows = [(name, (1 - (none or 0)) * share) for name, share in found["labels"].items()][:top]
    rows += [] if none is None else [("None of these", none)]
    for name, probability in sorted(rows, key=lambda row: -row[1]):
        labels.add_row(literal(name), f"{probability:.1%}")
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
