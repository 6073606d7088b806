"""Which label each speaker has, and what the labels are said to be like."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wellspoken.data import ReadOptions
from wellspoken.data.files.kinds import read_table
from wellspoken.data.reading import Reading, Record, listing
from wellspoken.errors import InputError, unknown
from wellspoken.personas.data.snippets import Snippet
from wellspoken.terminal import note

_COLUMNS = {
    "speaker": ("speaker", "character", "name"),
    "label": ("label", "persona", "trope"),
    "group": ("group", "film", "movie"),
    "description": ("description",),
}


@dataclass
class Cast:
    """Keyed by speakers' names in lower case. With no `labels`, each speaker is their own."""

    labels: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)  # by label

    def label(self, speaker: str) -> str | None:
        return self.labels.get(speaker.casefold()) if self.labels else speaker

    def group(self, speaker: str) -> str:
        return self.groups.get(speaker.casefold(), speaker)


def read_cast(path: str | Path, options: ReadOptions | None = None) -> Cast:
    """A table with a speaker column and any of label, group and description."""
    options = ReadOptions(encoding=options.encoding if options else None)
    reading = Reading(str(path), options, header_names=_COLUMNS["speaker"])
    cast = Cast()
    spellings: dict[str, str] = {}

    def keep(table: dict[str, str], key: str, value: str, what: str, record: Record) -> None:
        if value and table.setdefault(key, value).casefold() != value.casefold():
            raise reading.error(record.place, f"{key!r} has a second {what}. Keep one.")

    for record in read_table(Path(path).expanduser(), reading):
        found = {
            job: next((name for name in names if name in record.fields), None)
            for job, names in _COLUMNS.items()
        }
        if sum(map(bool, found.values())) < 2:
            raise reading.error(
                None,
                f"of the columns {listing(record.fields)}, none is called label, group or "
                "description. Rename one.",
            )
        if unused := [name for name in record.fields if name not in found.values()]:
            reading.remark(f"{path}: not used: {listing(unused)}.")
        cells = {job: " ".join(reading.text(record, name).split()) for job, name in found.items()}
        speaker, label = cells["speaker"], cells["label"] if found["label"] else cells["speaker"]
        if not (speaker and label):
            raise reading.error(record.place, "the speaker or the label is empty. Fill it in.")
        label = spellings.setdefault(label.casefold(), label)
        keep(cast.labels, speaker.casefold(), label, "label", record)
        keep(cast.groups, speaker.casefold(), cells["group"].casefold(), "group", record)
        keep(cast.descriptions, label, cells["description"], "description", record)
    if not cast.labels:
        raise reading.error(None, "there are no rows. Add one for each speaker.")
    for remark in reading.remarks:
        note(remark)
    return cast


def spoken_by(snippets: Sequence[Snippet], speakers: Iterable[str]) -> list[Snippet]:
    """The snippets of the named speakers, or all if none is named."""
    present = {snippet.speaker.casefold(): snippet.speaker for snippet in snippets}
    wanted = set()
    for speaker in speakers:
        if speaker.strip().casefold() not in present:
            commonest = Counter(snippet.speaker for snippet in snippets).most_common(30)
            raise unknown("speaker", speaker, (name for name, _ in commonest))
        wanted.add(present[speaker.strip().casefold()])
    return [snippet for snippet in snippets if not wanted or snippet.speaker in wanted]


def learnable(snippets: Sequence[Snippet], cast: Cast, fewest_lines: int) -> list[Snippet]:
    """The snippets of speakers who have a label and enough lines. The others are named."""
    lines = Counter(snippet.speaker for snippet in snippets)
    speakers = [speaker for speaker, _ in lines.most_common()]
    unlabelled = [speaker for speaker in speakers if cast.label(speaker) is None]
    quiet = [s for s in speakers if cast.label(s) is not None and lines[s] < fewest_lines]
    absent = sorted(cast.labels.keys() - {speaker.casefold() for speaker in speakers})
    name_left_out(unlabelled, "with no label")
    name_left_out(quiet, f"with fewer than {fewest_lines} lines")
    name_left_out(absent, "who have a label but no lines")
    kept = set(speakers).difference(unlabelled, quiet)
    if len({cast.label(speaker) for speaker in kept}) < 2:
        raise InputError(
            f"Telling personas apart takes two labels whose speakers have {fewest_lines} lines or "
            "more. Give more lines, or lower --min-lines."
        )
    return [snippet for snippet in snippets if snippet.speaker in kept]


def name_left_out(speakers: Sequence[str], why: str) -> None:
    if speakers:
        note(f"Left out, {len(speakers):,} speaker(s) {why}: {listing(speakers)}")
