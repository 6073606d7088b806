"""`score`: the judge's view of each reply in a file."""

from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from wellspoken.comparison.judging import asked_judge
from wellspoken.comparison.measuring import known_conversations
from wellspoken.data import ReadOptions, Source
from wellspoken.data.system_text import read_system_text
from wellspoken.evaluation.judge import LocalJudge
from wellspoken.generation.queries import with_system
from wellspoken.generation.replies_file import read_reply_records
from wellspoken.generation.reply import Reply
from wellspoken.generation.systems import Location, ServerOptions
from wellspoken.terminal import note


def score(
    replies: str | Path,
    *,
    train: Source | None = None,
    system: str | Path | None = None,
    judge_model: Location | None = None,
    criteria: str | Path | None = None,
    read_options: ReadOptions | None = None,
    server: ServerOptions | None = None,
) -> list[dict[str, Any]]:
    """Each line of a replies file again, with its `quality` from 0 to 1 and its `faults`.

    The judge learns from `train`, conversations or a run. With `judge_model`, that chat model
    gives the quality.
    """
    records, read = zip(*read_reply_records(replies, needs_reference=False), strict=True)
    text, asked = read_system_text(system), asked_judge(judge_model, criteria, server)
    said = [Reply.of(with_system(each.query, text), each.completion) for each in read]
    judge = LocalJudge(known_conversations([], train, read_options))
    note(judge.basis)
    assessments = judge.assess(said)
    ratings = asked.rate(said) if asked else [each.quality for each in assessments]
    if unread := sum(rating is None for rating in ratings):
        note(f"Answers that could not be read, with the local judge's quality instead: {unread:,}")
    lines = [
        record
        | {
            "quality": round(found.quality if rating is None else rating, 4),
            "faults": [{"name": fault.name, "words": fault.words} for fault in found.faults],
        }
        for record, found, rating in zip(records, assessments, ratings, strict=True)
    ]
    counts = Counter(name for each in assessments for name in {fault.name for fault in each.faults})
    faults = ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none"
    mean = fmean(line["quality"] for line in lines)
    note(f"Mean quality of {len(lines):,} replies: {mean:.2f}. Faults: {faults}.")
    return lines
