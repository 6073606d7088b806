"""`persona` and its commands."""

import sys
from collections.abc import Sequence
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wellspoken
from wellspoken.cli.command import Flags, Group, command
from wellspoken.cli.options import POSITIVE, READING, assignments, config_option, json_option
from wellspoken.cli.process import tune_for_models
from wellspoken.errors import InputError
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions
    from wellspoken.personas.personas import Lines

_folder = click.argument("folder", metavar="DIR", help="A persona model's folder.")
_data = click.argument("data", help="Conversations with named speakers.")
_lines = click.argument(
    "lines", nargs=-1, metavar="[LINE]...", help="The lines. By default, those on standard input."
)
_labels = click.option(
    "--labels", metavar="TABLE", help="A speaker column, and any of label, group, description."
)
_speakers = click.option(
    "--speaker",
    "--speakers",
    "speakers",
    metavar="NAME",
    multiple=True,
    help="Only this speaker's lines. Repeat it for several.",
)
_narrators = click.option(
    "--narrator",
    "--narrators",
    "narrators",
    metavar="NAME",
    multiple=True,
    help="A speaker whose lines are stage directions.",
)
_from_file = click.option(
    "--file", metavar="FILE", type=Path, help="Take the lines of a text file."
)
_from_data = click.option("--data", metavar="DATA", help="Take the lines of --speaker from here.")
_TOP: dict[str, Any] = {"metavar": "N", "type": POSITIVE, "show_default": True}
_TOP["help"] = "How many to show; --json has all."

_RECIPE = Flags(
    "The persona recipe",
    [
        click.Option(
            ["--encoder"], metavar="pretrained|gru", help="Word vectors make gru the default."
        ),
        click.Option(["--vectors"], metavar="NAME", help="A sentence-transformer or a GloVe file."),
        click.Option(["--snippets"], metavar="N", type=int, help="In a decision. [default: 8]"),
        click.Option(
            ["--min-lines"],
            metavar="N",
            type=int,
            help="Leave out speakers with fewer. [default: 20]",
        ),
        click.Option(
            ["--split-by"], metavar="conversation|speaker|group", help="What to hold out."
        ),
        click.Option(["--epochs"], metavar="N", type=int, help="The most passes. [default: 10]"),
        click.Option(["--seed"], metavar="N", type=int, help="For weights, bags and hold-out."),
    ],
)


@command(_RECIPE, READING)
@_data
@click.option("--out", metavar="DIR", required=True, help="A new folder for the model.")
@click.option("--valid", metavar="DATA", help="Validation data. [default: 12% held out]")
@_labels
@_speakers
@_narrators
@config_option
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Any key of the recipe: read_write_memory=true. Repeat it for several.",
)
def train(settings: Sequence[str] = (), **options: Any) -> None:
    """Train a model that tells speakers, or their labels, apart."""
    assigned = assignments(settings)
    # A persona recipe is one flat table, so `settings.KEY`, as `train` takes it, means KEY.
    nested = assigned.pop("settings") if isinstance(assigned.get("settings"), dict) else {}
    tune_for_models()
    wellspoken.train_personas(**nested | assigned | options)


@command(READING)
@_folder
@_data
@click.option("--snippets", metavar="N", type=int, help="Snippets in a decision. [default: 8]")
@_labels
@_narrators
@click.option("--seed", metavar="N", type=int, help="The seed for dealing snippets.")
@json_option
def evaluate(folder: str, as_json: bool, **options: Any) -> None:
    """Measure how often the model is right, beside a TF-IDF baseline."""
    from wellspoken.cli.tables import evaluation_tables, report

    report(wellspoken.load_personas(folder).evaluate(**options), as_json, evaluation_tables)


@command(READING)
@_folder
@_lines
@_from_file
@_from_data
@_speakers
@_narrators
@click.option("--top", default=5, **_TOP)
@json_option
def identify(folder: str, top: int, as_json: bool, **source: Any) -> None:
    """Say whom some lines sound like, and why."""
    from wellspoken.cli.tables import identity_tables, report

    found = wellspoken.load_personas(folder).identify(_read_lines(**source))
    report(found, as_json, identity_tables, top)


@command()
@_folder
@click.argument("name", required=False, help="One persona. By default, each.")
@click.option("--top", default=3, **_TOP)
@json_option
def similar(folder: str, top: int, as_json: bool, name: str | None = None) -> None:
    """Say which personas sound alike."""
    from wellspoken.cli.tables import report, similarity_table

    personas = wellspoken.load_personas(folder)
    found = {each: personas.similar(each) for each in ([name] if name else personas.labels)}
    report(found, as_json, similarity_table, top)


@command(READING)
@_folder
@_data
@click.option("--picture", "--output", "-o", metavar="MAP", help="A .png, .svg or .pdf to draw.")
@click.option("--embeddings", metavar="FILE", type=Path, help="Write each point's, as JSON Lines.")
@click.option(
    "--clusters", metavar="K", type=click.IntRange(min=2), help="By default one for each label."
)
@click.option("--snippets", metavar="N", type=int, help="A point for every N lines, not speaker.")
@_speakers
@_labels
@_narrators
@json_option
def cluster(
    folder: str, data: str, as_json: bool, embeddings: Path | None = None, **options: Any
) -> None:
    """Group speakers by their embeddings, and draw a map."""
    from wellspoken.cli.tables import cluster_table, report
    from wellspoken.data import write_json_lines
    from wellspoken.data.files.outputs import check_writable

    if embeddings:
        check_writable(embeddings, data, kind="embeddings")
    found = wellspoken.load_personas(folder).cluster(data, **options)
    if embeddings:
        write_json_lines(found["points"], embeddings)
    report(found, as_json, cluster_table)


@command(READING)
@_folder
@click.argument("name", required=False, help="The new persona. By default, each speaker of --data.")
@_lines
@_from_file
@_from_data
@_speakers
@_narrators
@click.option("--replace", is_flag=True, help="Enroll the name anew.")
@click.option(
    "--min-lines",
    metavar="N",
    type=POSITIVE,
    default=8,
    show_default=True,
    help="Of a whole cast, leave out those with fewer.",
)
def enroll(
    folder: str, replace: bool, min_lines: int, name: str | None = None, **source: Any
) -> None:
    """Add a persona from a few lines, or a cast from a script.

    Nothing is trained.
    """
    from wellspoken.data.reading import listing

    if name is not None:
        source = {"speakers": [name]} | source if "data" in source else source
        wellspoken.load_personas(folder).enroll(name, _read_lines(**source), replace=replace)
        note(f"Enrolled {name} in {folder}.")
    elif "data" in source and "file" not in source:
        personas = wellspoken.load_personas(folder)
        names = personas.enroll_cast(min_lines=min_lines, replace=replace, **source)
        note(f"Enrolled {len(names):,} speaker(s) in {folder}: {listing(names)}")
    else:
        raise InputError("Give the new persona's NAME, or a script with --data for its whole cast.")


persona = Group(
    "persona", [train, evaluate, identify, similar, cluster, enroll], help="Learn who speaks how."
)


def _read_lines(
    read_options: "ReadOptions",
    lines: Sequence[str] = (),
    file: Path | None = None,
    data: str | None = None,
    speakers: Sequence[str] = (),
    narrators: Sequence[str] = (),
) -> "Lines":
    from wellspoken.data.files.text import text_lines
    from wellspoken.personas.data.cast import spoken_by
    from wellspoken.personas.data.snippets import read_snippets

    if sum(map(bool, (lines, file, data))) > 1 or bool(data) != bool(speakers):
        raise InputError("Give the lines in one way: typed, --file, or --data with --speaker.")
    if data:
        return spoken_by(read_snippets(data, read_options, "test", narrators), speakers)
    if file:
        return [line.text for line in text_lines(file, read_options.encoding)]
    if len(lines) == 1 and isfile(lines[0]):  # noqa: PTH113  (never raises)
        raise InputError(f"{lines[0]} is a file. Give it to --file, or to --data with --speaker.")
    if not lines and sys.stdin.isatty():
        note("Type the lines, then Ctrl-D.")
    return list(lines) or sys.stdin.read()
