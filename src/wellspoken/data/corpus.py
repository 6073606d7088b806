"""The one way in: a file, folder, name or list becomes a `Corpus`."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from wellspoken.data.apps.timeline import propose_replier
from wellspoken.data.conversation import Conversation, pairs_of
from wellspoken.data.files.archives import unpacked
from wellspoken.data.files.downloads import CORPORA, downloaded, hub_splits, is_hub_name
from wellspoken.data.files.folders import files_for, grouped_by_export, splits_in_folder
from wellspoken.data.files.kinds import Found, read_as, read_file, read_values, splits_in_file
from wellspoken.data.files.outputs import check_writable
from wellspoken.data.files.text import kind_of
from wellspoken.data.formats.registry import chosen_format
from wellspoken.data.mending import mended
from wellspoken.data.options import ReadOptions
from wellspoken.data.privacy.swaps import Swap, write_swaps
from wellspoken.data.reading import Reading, peek
from wellspoken.data.splits import SPLITS, pick_split, split_called, split_named_in
from wellspoken.data.tidy import as_spoken, tidy
from wellspoken.errors import InputError, unknown
from wellspoken.terminal import note, track

Source = str | Path | Iterable[Mapping[str, Any]] | Iterable[Conversation]


@dataclass(frozen=True)
class Corpus:
    """What was read. `notes` counts what was joined, cut or skipped; `remarks` says the rest."""

    conversations: list[Conversation]
    format: str
    notes: dict[str, int]
    remarks: list[str] = field(default_factory=list)
    source: str = "the given data"
    swaps: Sequence[Swap] = ()
    public: tuple[str, ...] = ()  # What redaction kept, as the repliers' own.

    def announce(self, lines: int | None = None) -> None:
        """Tell the user what was read, on standard error: how many `lines`, or else replies."""
        if lines is None:
            trained = [pair.message for pair in pairs_of(self.conversations, with_calls=True)]
            size = _counted(sum(message.is_spoken for message in trained), "reply", "replies")
            if calls := sum(len(message.tool_calls) for message in trained):
                size += f" and {_counted(calls, 'tool call', 'tool calls')}"
        else:
            size = _counted(lines, "line", "lines")
        note(
            f"Read {_counted(len(self.conversations), 'conversation', 'conversations')} with "
            f"{size} from {self.source} (format: {self.format})."
        )
        for line in (*self.remarks, *spelled_out(self.notes)):
            note(f"  {line}")


def read_corpus(
    source: Source,
    options: ReadOptions | None = None,
    split: str = "train",
    swaps: str | Path | None = None,
) -> Corpus:
    """Read conversations. `split` chooses among the splits of a source that has them.

    `swaps` names a CSV file in which to list what redaction swapped.
    """
    if swaps:
        if not (options and options.redact):
            raise InputError("--swaps lists what redaction swapped, so it applies with --redact.")
        check_writable(swaps := Path(swaps).expanduser(), source, kind="swaps")
    corpus = _read(source, reading_of(source, options), split)
    if not corpus.conversations:
        remedy = (
            "Check --format" if options and options.format else "--reply-as chooses who replies"
        )
        raise InputError(
            f"{corpus.source}: there is no reply to learn from. A conversation needs a turn by the "
            f"assistant, or two speakers. {remedy}."
            + "".join(f" {line}." for line in spelled_out(corpus.notes))
        )
    if swaps:
        write_swaps(corpus.swaps, Path(swaps))
    return corpus


def read_script(source: Source, options: ReadOptions | None = None, split: str = "train") -> Corpus:
    """Read who says what: no line is joined to another, and stage directions stay."""
    return _read(source, replace(reading_of(source, options), as_script=True), split)


def reading_of(source: Source, options: ReadOptions | None) -> Reading:
    name = str(source) if isinstance(source, str | PathLike) else "the given data"
    (options := options or ReadOptions()).check_redaction()
    return Reading(name, options)


def _read(source: Source, reading: Reading, split: str) -> Corpus:
    chosen_format(reading)  # A misspelt name is reported before anything is downloaded.
    name = reading.source
    formats: dict[str, None] = {}

    def conversations() -> Iterator[Conversation]:
        for found in found_in(local, _known(split), reading):
            formats[found.format] = None
            yield from found.conversations
        reading.source = name

    with _collector_paused(), unpacked(source) as local:
        if reading.as_script:
            kept = as_spoken(conversations(), reading)
        else:
            kept = mended(tidy(conversations(), reading), reading)
    propose_replier(reading)
    corpus = Corpus(kept, " + ".join(formats), dict(+reading.notes), reading.remarks, name)
    if not is_redacted(source, reading.options):
        return corpus
    from wellspoken.data.privacy.redaction import redact  # Slow to import.

    is_app_export = bool(reading.speakers)
    done = redact(
        kept, reading.options, keeps_speakers=reading.as_script, is_app_export=is_app_export
    )
    notes, remarks = dict(reading.notes + done.notes), [*reading.remarks, *done.remarks]
    return Corpus(done.conversations, corpus.format, notes, remarks, name, done.swaps, done.public)


def is_redacted(source: Source, options: ReadOptions) -> bool:
    """Unless it is asked for, a data set that is fetched by name stays as it was published."""
    if options.redact == "auto" and isinstance(source, str | PathLike):
        return _local_path(source).exists()
    return bool(options.redact)


def has_split(source: Source, split: str, options: ReadOptions | None = None) -> bool:
    """Whether the source names such a split. A plain file has none."""
    if not isinstance(source, str | PathLike):
        return False
    name, split = str(source), _known(split)
    with unpacked(source) as local:
        if (path := _local_path(local)).is_dir():
            return split in splits_in_folder(path)
    if path.exists():
        return split in splits_in_file(path, Reading(name, options or ReadOptions()))
    if name.lower() in CORPORA:
        return split in CORPORA[name.lower()]
    return is_hub_name(name) and split in hub_splits(name)


def require_split(source: str, split: str, options: ReadOptions | None) -> None:
    """Where a user asked for a split, all of a source without splits is no answer."""
    is_local, asked = _local_path(source).exists(), _known(split)
    if not is_local or asked in ("train", split_named_in(Path(source).name)):
        return
    if not any(has_split(source, each, options) for each in SPLITS):
        raise InputError(
            f"{source} has no splits, so --split {split} cannot choose one. Leave that out, or "
            "make splits with `wellspoken split`."
        )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Turns form no cycles, and scanning millions of them again and again slows large files."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _local_path(source: str | PathLike[str]) -> Path:
    try:
        path = Path(source).expanduser()
        path.exists()  # Raises for a forbidden folder or an impossible name.
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read {source} ({error}). Check the path.") from error
    return path


def _known(split: str) -> str:
    if known := split_called(split):
        return known
    raise unknown("split", split, SPLITS)


def found_in(source: Source, split: str, reading: Reading) -> Iterator[Found]:
    """What each file of the source holds."""
    if not isinstance(source, str | PathLike):
        yield _read_objects(source, reading)
        return
    name, path = str(source), _local_path(source)
    if name and path.is_dir():
        for export, files in grouped_by_export(files_for(path, split, reading), reading):
            reading.source = str(files[0] if len(files) == 1 else files[0].parent)
            if export:
                yield read_as(export, files, reading)
            elif kind_of(files[0]) == ".zip":
                with unpacked(files[0]) as inner:
                    yield from found_in(inner, split, reading)
            else:
                yield read_file(files[0], reading, split)
    elif name and path.exists():
        yield read_file(path, reading, split)
    elif name.lower() in CORPORA:
        yield read_file(downloaded(name.lower(), split), reading, split)
    elif is_hub_name(name):
        rows = pick_split(name, split, hub_splits(name))
        reading.remark(f"Split: {rows.split}.")
        yield read_values(enumerate(track(rows, "Reading", "rows"), 1), "row", reading)
    else:
        raise _not_found(path)


def _read_objects(source: Iterable[Any], reading: Reading) -> Found:
    if isinstance(source, Mapping) or hasattr(source, "to_records"):
        raise reading.error(
            None,
            'expected a list of records. Pass [record], one split such as data["train"], or for a '
            'data frame, frame.to_dict("records").',
        )
    head, items = peek(iter(source))
    if head and isinstance(head[0], Conversation):
        return Found("conversations", items)
    return read_values(enumerate(items, 1), "item", reading)


def _not_found(path: Path) -> InputError:
    nearby = [str(other) for other in path.parent.glob("*")] + list(CORPORA)
    guess = "".join(
        f" Did you mean {match}?" for match in get_close_matches(str(path), nearby, 1, 0.85)
    )
    return InputError(
        f"{path}: no such file or folder.{guess} Give a path, a Hugging Face data set as "
        f"owner/name, or one of {', '.join(CORPORA)}."
    )


def spelled_out(notes: Mapping[str, int]) -> list[str]:
    return [f"{what[0].upper()}{what[1:]}: {count:,}" for what, count in notes.items() if count]


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
