"""Which files of a folder hold which split."""

import re
from pathlib import Path

from wellspoken.data.file_kinds import DATA_KINDS
from wellspoken.data.files import kind_of
from wellspoken.data.reading import Reading, listing
from wellspoken.data.splits import no_such_split, split_named_in

# What ships beside a corpus: notes, Hugging Face's descriptions and DailyDialog's labels.
_NOT_CONVERSATIONS = re.compile(
    r"readme|licen[cs]e|dataset_(infos?|dict)\.json|dialogues_(act|emotion|topic)|~\$",
    re.IGNORECASE,
)
# PersonaChat ships each split in several versions. Published results are on this one.
_USUAL_VERSION = ("self_original", "no_cands")


def splits_in_folder(folder: Path) -> dict[str, list[Path]]:
    splits: dict[str, list[Path]] = {}
    for path in _data_files(folder):
        named = map(split_named_in, reversed(path.relative_to(folder).parts))
        if split := next(filter(None, named), None):
            splits.setdefault(split, []).append(path)
    return splits


def files_for(folder: Path, split: str, reading: Reading) -> list[Path]:
    """The files of a split, or all of them where the folder has no splits."""
    files = _data_files(folder)
    if not files:
        raise reading.error(
            None, f"the folder holds no data file ({', '.join(DATA_KINDS)}). Name the file itself."
        )
    splits = splits_in_folder(folder)
    if splits and split not in splits:
        raise no_such_split(reading.source, split, splits)
    chosen = _one_version(splits[split], reading) if splits else files
    reading.remark(f"Files: {listing((str(path.relative_to(folder)) for path in chosen), 4)}.")
    if splits:
        in_no_split = len(files) - sum(map(len, splits.values()))
        reading.notes["files with no split in their name, not read"] += in_no_split
    return chosen


def _data_files(folder: Path) -> list[Path]:
    if (convokit := folder / "utterances.jsonl").is_file():
        return [convokit]
    return sorted(
        path
        for path in folder.rglob("*")
        if kind_of(path) in DATA_KINDS
        and not _NOT_CONVERSATIONS.match(path.name)
        and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def _one_version(paths: list[Path], reading: Reading) -> list[Path]:
    """Numbered shards and the files of a split's own folder add up. Other namesakes compete."""
    for mark in _USUAL_VERSION:
        paths = [path for path in paths if mark in path.name] or paths
    versions = {
        (
            path.parent,
            re.sub(r"-[0-9a-f]{16}|\d+", "", path.name) if split_named_in(path.name) else "",
        )
        for path in paths
    }
    if len(versions) > 1:
        raise reading.error(
            None,
            f"several files could be this split: {listing(map(str, paths))}. Name one of them.",
        )
    return paths
