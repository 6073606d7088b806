"""`compare`: reply, score, and say which is better."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wellspoken.choices import DEFAULT_SIMILARITY_MODEL, DEFAULT_VECTORS
from wellspoken.comparison.findings import Findings, Summary
from wellspoken.comparison.judging import Judgment
from wellspoken.comparison.measuring import measure
from wellspoken.comparison.prompt_set import gather_prompts
from wellspoken.data import ReadOptions, Source
from wellspoken.data.files.outputs import check_writable
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding, ServerOptions
from wellspoken.generation.systems import Location
from wellspoken.generation.systems.credentials import check_one_recipient
from wellspoken.judges.base import Judge
from wellspoken.judges.registry import named_judge
from wellspoken.keywords import accepts_fields


@accepts_fields
def compare(
    systems: Sequence[Location],
    data: Source | None = None,
    *,
    report: str | Path | None = None,
    judge_model: Location | Judge | None = None,
    criteria: str | Path | None = None,
    train: Source | None = None,
    vectors: str = DEFAULT_VECTORS,
    similarity_model: str = DEFAULT_SIMILARITY_MODEL,
    fluency_model: str | None = None,
    persona: str | Path | None = None,
    persona_label: str | None = None,
    limit: int | None = None,
    sample: int | None = None,
    system: str | Path | None = None,
    decoding: Decoding | None = None,
    read_options: ReadOptions | None = None,
    server: ServerOptions | None = None,
) -> Summary:
    """Compare runs, models, servers or replies files with the first, on the prompts of `data`.

    One system alone is compared with people's own replies.

    Args:
        report: An HTML page to write.
        judge_model: A chat model or its URL, to pick the winners in the local judge's place.
        criteria: What that model should look for, or a file that says so.
        train: This and the rest are as in `evaluate`.
    """
    return findings_of(**locals()).as_json()  # Every argument, under its own name.


def findings_of(
    systems: Sequence[Location],
    data: Source | None = None,
    *,
    report: str | Path | None = None,
    judge_model: Location | Judge | None = None,
    criteria: str | Path | None = None,
    train: Source | None = None,
    limit: int | None = None,
    sample: int | None = None,
    system: str | Path | None = None,
    read_options: ReadOptions | None = None,
    server: ServerOptions | None = None,
    **scoring: Any,
) -> Findings:
    """All that `compare` finds, with the replies. `scoring` goes to `measure`."""
    if isinstance(systems, str | Path) or not systems:
        raise InputError("Give a list of one system or more. Name the baseline first.")
    if report is not None:
        check_writable(Path(report), *systems, data, criteria, train, system, kind="a report")
    check_one_recipient(server.api_key if server else None, [*systems, judge_model])
    judge = named_judge(judge_model, criteria, server, read_options)
    prompts = gather_prompts(systems, data, limit, sample, system, read_options, server)
    measured = measure(prompts, data, train, read_options, **scoring)
    human = measured.human
    if len(human.replies) < 2:
        raise InputError(
            f"An interval needs at least 2 prompts with a spoken reply, not {len(human.replies)}. "
            "Use more test data, or score each system with `wellspoken evaluate`."
        )
    findings = Findings(measured.by_name, human, Judgment.of(measured, judge), measured.statistics)
    if report is not None:
        from wellspoken.comparison.report import write_report  # Imports matplotlib.

        write_report(findings, prompts.systems, Path(report))
    prompts.finish()
    return findings
