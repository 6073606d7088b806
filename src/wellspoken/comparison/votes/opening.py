"""Starting a study, or going on with one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wellspoken.comparison.sampling import Sample
from wellspoken.comparison.votes.study import Matchup, Study
from wellspoken.data import ReadOptions, Source, read_corpus
from wellspoken.data.conversation import pairs_of
from wellspoken.data.files.outputs import check_writable
from wellspoken.errors import InputError
from wellspoken.generation.reply import Reply
from wellspoken.generation.systems import ServerOptions, find_system, kind_of, names_of
from wellspoken.generation.systems.server import Server
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import note

_REDACTED_FILES = "redacted files"


def open_study(path: Path, sample: Sample) -> Study:
    """The study in `path`, or else a new one of this sample."""
    path = path.expanduser()
    return _go_on(Study(path), sample) if path.exists() else _start(path, sample)


def _start(path: Path, sample: Sample) -> Study:
    if len(sample.systems) != 2:
        raise InputError(
            f"There is no {path} to go on with, and a new study takes two runs, models or replies "
            "files; baseline first."
        )
    check_writable(path)
    prompts, origin = sample.prompts(), sample.origin()
    replies = prompts.replies(sample.decoding)
    if sample.read_options.redact and StoredReplies in map(kind_of, sample.systems):
        origin[_REDACTED_FILES] = True
    identical = sum(Matchup(*both).is_identical for both in zip(*replies, strict=True))
    if identical == len(prompts.queries):
        raise InputError(
            "Both systems gave the same reply to every prompt, so there is nothing to judge. "
            "Name two that differ, or raise --sample."
        )
    if identical:
        note(f"Pairs of identical replies, which tie without being shown: {identical:,}")
    study = Study.create(path, names_of(prompts.systems), replies, sample.decoding.seed, origin)
    prompts.finish()
    return study


def _go_on(study: Study, sample: Sample) -> Study:
    """A command that asks for other replies than the stored ones is refused."""
    if sample.systems:
        _check_names(study, sample.systems, sample.server)
        _check_replies(study, sample.systems, sample.origin())
    # Prompts that were redacted along with a file's replies have stand-ins of their own.
    if sample.data is not None and not study.origin.get(_REDACTED_FILES):
        _check_prompts(study, sample.data, sample.read_options)
    if sample.read_options.redact:
        study.redact(sample.read_options)
    note(f"Going on with the {len(study.asked):,} pairs stored in {study.path}; none is made anew.")
    return study


def _check_names(study: Study, systems: Sequence[str], server: ServerOptions) -> None:
    stored = (study.baseline, study.system.removesuffix(" (2)"))  # As `names_of` marks a twin.
    if len(systems) != 2 or not all(
        Path(name).name in _names(location, server)
        for name, location in zip(stored, systems, strict=True)
    ):
        raise _refusal(study, f"compares {study.baseline} with {study.system}")


def _check_replies(study: Study, systems: Sequence[str], origin: dict[str, Any]) -> None:
    """Refuse `systems` that would not give the stored replies, when asked as `origin` says."""
    for side, location in enumerate(systems):
        if kind_of(location) is StoredReplies:
            stored = _said(pair[side] for pair in study.pairs)
            is_same = stored <= _said(StoredReplies(location).replies)
            if not (is_same or study.origin.get(_REDACTED_FILES)):
                raise _refusal(study, f"holds other replies than {location} does now")
            continue
        then = study.origin.get("models", [None, None])[side]
        if (then and then != origin["models"][side]) or (not then and _is_newer(location, study)):
            raise _refusal(study, f"holds the replies of another model than {location} is now")
        for name, value in study.origin.get("options", {}).items():
            if origin["options"].get(name, value) != value:
                raise _refusal(study, f"was made with another --{name.replace('_', '-')}")
        if not then:
            note(f"Cannot tell whether {location} has changed since its replies were stored.")


def _check_prompts(study: Study, data: Source, read_options: ReadOptions) -> None:
    conversations = read_corpus(data, read_options, "test").conversations
    contexts = {pair.exchange.context for pair in pairs_of(conversations)}
    if any(pair.baseline.context not in contexts for pair in study.pairs):
        raise _refusal(study, f"holds prompts that are not in {data}")


def _refusal(study: Study, cause: str) -> InputError:
    return InputError(
        f"{study.path} {cause}. Give --judge a new file, or go on with the stored replies: "
        f"wellspoken playground --judge {study.path}"
    )


def _said(replies: Iterable[Reply]) -> Counter[tuple[tuple[str, ...], str]]:
    return Counter((reply.context, reply.completion.text) for reply in replies)


def _names(location: str, server: ServerOptions) -> set[str]:
    if kind_of(location) is not Server:
        return {Path(location).name}
    found = find_system(location, server)
    return {Path(found.name).name, Path(found.location).name}


def _is_newer(location: str, study: Study) -> bool:
    """For a study without fingerprints: whether the run says that it began after the study did."""
    run = RunFolder(location)
    if not run.is_started or run.version == 1:
        return False
    times = [datetime.fromisoformat(v.time).replace(tzinfo=UTC) for v in study.votes() if v.time]
    begun = min([study.path.stat().st_mtime, *(time.timestamp() for time in times)])
    return run.started().timestamp() > begun
