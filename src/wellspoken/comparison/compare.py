"""`compare`: reply, score, and say which is better."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wellspoken.attributes import DEFAULT_VECTORS
from wellspoken.comparison.findings import Findings
from wellspoken.comparison.systems import Prompts, System, known_conversations, names_of
from wellspoken.data import ReadOptions, Source
from wellspoken.data.files import check_writable
from wellspoken.data.speakers import alternating
from wellspoken.errors import InputError
from wellspoken.evaluation import DEFAULT_SIMILARITY_MODEL, Evaluator
from wellspoken.evaluation.sources import character_for
from wellspoken.generation.decoding_options import Decoding
from wellspoken.terminal import note


def compare(
    systems: Sequence[System], data: Source | None = None, **options: Any
) -> dict[str, Any]:
    """Compare runs, models or replies files with the first of them, on the prompts of `data`.

    The options are those of `evaluate`, with `decoding`, and `report` for the page's path.
    """
    return findings_of(systems, data, **options).as_json()


def findings_of(
    systems: Sequence[System],
    data: Source | None = None,
    *,
    report: str | Path | None = None,
    train: Source | None = None,
    vectors: str = DEFAULT_VECTORS,
    similarity_model: str = DEFAULT_SIMILARITY_MODEL,
    fluency_model: str | None = None,
    persona: str | Path | None = None,
    persona_label: str | None = None,
    limit: int | None = None,
    decoding: Decoding | None = None,
    read_options: ReadOptions | None = None,
) -> Findings:
    if isinstance(systems, str | Path) or len(systems) < 2:
        raise InputError("Comparing takes two systems or more. Name the baseline first.")
    for source in (*systems, data, train):
        if report is not None and isinstance(source, str | Path):
            check_writable(Path(report), Path(source))
    prompts = Prompts(systems, data, read_options)
    rows = prompts.first(limit)
    known = known_conversations(systems, train, read_options)
    if not known:
        note(
            "No system comes with training data, so word statistics are taken from the prompts "
            "and no pair counts as seen. To change that, add --train DATA."
        )
    tested = prompts.conversations or [
        alternating([*context[-1:], reference]) for context, reference in prompts.exchanges
    ]
    character = character_for(persona, persona_label, prompts.conversations or known)
    models = vectors, similarity_model, fluency_model
    evaluator = Evaluator(known or tested, *models, trained=bool(known), character=character)
    replies, names = prompts.replies(rows, decoding), names_of(systems)
    scored = dict(zip(names, map(evaluator.score, replies), strict=True))
    findings = Findings(scored, evaluator.score_human(replies[0]))
    if report is not None:
        from wellspoken.comparison.report import write_report  # Imports matplotlib.

        write_report(findings, dict(zip(names, systems, strict=True)), Path(report))
    return findings
