"""`wellspoken persona ...`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.flags import flag, with_flags
from wellspoken.cli.process import tune_for_models
from wellspoken.cli.scoring_options import JsonOption
from wellspoken.errors import InputError
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions
    from wellspoken.personas.personas import Lines, Personas

persona = typer.Typer(help="Learn who speaks how.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(persona, name="persona")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A persona model's folder.")]
Data = Annotated[str, typer.Argument(metavar="DATA", help="Conversations with named speakers.")]
Labels = Annotated[
    Path | None,
    typer.Option(metavar="TABLE", help="A speaker column, and any of label, group, description."),
]
Speakers = Annotated[
    list[str] | None,
    typer.Option("--speaker", metavar="NAME", help="Only this speaker. Repeat it for several."),
]
Narrators = Annotated[
    list[str] | None,
    typer.Option("--narrator", metavar="NAME", help="A speaker whose lines are stage directions."),
]
Typed = Annotated[
    list[str] | None,
    typer.Argument(metavar="[LINE]...", help="The lines. [default: those on standard input]"),
]
Top = Annotated[int, typer.Option(metavar="N", min=1, help="How many to show; --json has all.")]

_RECIPE_FLAGS = (
    flag("encoder", "NAME", "pretrained or gru. Word vectors make gru the default."),
    flag("vectors", "NAME", "A sentence-transformer or a GloVe text file."),
    flag("snippets", "N", "Snippets in a training decision. [default: 8]", int | None),
    flag("min_lines", "N", "Leave out speakers with fewer. [default: 20]", int | None),
    flag("split_by", "UNIT", "What to hold out: conversation, speaker or group."),
    flag("epochs", "N", "The most passes over the data. [default: 10]", int | None),
    flag("seed", "N", "The seed for weights, bags and hold-out.", int | None),
    flag("set", "KEY=VALUE", "A key of the recipe: read_write_memory=true.", list[str] | None),
)
_LINE_FLAGS = (
    flag("file", "FILE", "Take the lines from a text file.", Path | None),
    flag("data", "DATA", "Take the lines of --speaker from these conversations."),
    flag("speakers", "NAME", "With --data: whose lines.", list[str] | None, "--speaker"),
    flag("narrators", "NAME", "A speaker of stage directions.", list[str] | None, "--narrator"),
)


@persona.command()
@with_read_options
@with_flags("options", _RECIPE_FLAGS, dict)
def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the model.")],
    valid: Annotated[
        str | None, typer.Option(metavar="DATA", help="Validation data. [default: 12% held out]")
    ] = None,
    labels: Labels = None,
    speakers: Speakers = None,
    narrators: Narrators = None,
    config: Annotated[
        Path | None, typer.Option(metavar="RECIPE", help="A TOML recipe. Flags override it.")
    ] = None,
    *,
    options: dict[str, Any],
    read_options: "ReadOptions",
) -> None:
    """Train a model that tells speakers, or their labels, apart."""
    from wellspoken.personas.training import train_personas
    from wellspoken.recipe_files import merge_settings, parse_setting

    assigned = merge_settings(*map(parse_setting, options.pop("set", [])))
    # A persona recipe is one flat table, so `settings.KEY`, as `train` takes it, means KEY.
    nested = assigned.pop("settings") if isinstance(assigned.get("settings"), dict) else {}
    recipe = merge_settings(nested, assigned, options)
    tune_for_models()
    recipe |= {"valid": valid, "labels": labels, "config": config, "read_options": read_options}
    train_personas(data, out, speakers=speakers or (), narrators=narrators or (), **recipe)


@persona.command()
@with_read_options
def evaluate(
    folder: Folder,
    data: Data,
    snippets: Annotated[int, typer.Option(metavar="N", help="Snippets in a decision.")] = 8,
    labels: Labels = None,
    narrators: Narrators = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed for dealing snippets.")] = 0,
    as_json: JsonOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Measure how often the model is right, beside a TF-IDF baseline."""
    from wellspoken.cli.persona_tables import evaluation_tables

    given: dict[str, Any] = {"snippets": snippets, "labels": labels, "seed": seed}
    scores = _open(folder).evaluate(
        data, narrators=narrators or (), read_options=read_options, **given
    )
    _report(scores, as_json, evaluation_tables(scores))


@persona.command()
@with_read_options
@with_flags("source", _LINE_FLAGS, dict)
def identify(
    folder: Folder,
    lines: Typed = None,
    top: Top = 5,
    as_json: JsonOption = False,
    *,
    source: dict[str, Any],
    read_options: "ReadOptions",
) -> None:
    """Say whom some lines sound like, and why."""
    from wellspoken.cli.persona_tables import identity_tables

    found = _open(folder).identify(_lines(lines, read_options, **source))
    _report(found, as_json, identity_tables(found, top))


@persona.command()
def similar(
    folder: Folder,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="One persona. [default: each]")
    ] = None,
    top: Top = 3,
    as_json: JsonOption = False,
) -> None:
    """Say which personas sound alike."""
    from wellspoken.cli.persona_tables import similarity_table

    personas = _open(folder)
    found = {each: personas.similar(each) for each in ([name] if name else personas.labels)}
    _report(found, as_json, similarity_table(found, top))


@persona.command()
@with_read_options
def cluster(
    folder: Folder,
    data: Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MAP", help="A .png, .svg or .pdf.")
    ] = None,
    embeddings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each point's, as JSON Lines.")
    ] = None,
    clusters: Annotated[
        int | None, typer.Option(metavar="K", min=2, help="[default: one for each label]")
    ] = None,
    snippets: Annotated[
        int | None, typer.Option(metavar="N", help="A point for every N lines, not every speaker.")
    ] = None,
    speakers: Speakers = None,
    labels: Labels = None,
    narrators: Narrators = None,
    as_json: JsonOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Group speakers by their embeddings, and draw a map."""
    from wellspoken.cli.persona_tables import cluster_table
    from wellspoken.data import write_json_lines
    from wellspoken.data.files.outputs import check_writable

    if embeddings:
        check_writable(embeddings, data, kind="embeddings")
    given: dict[str, Any] = {"clusters": clusters, "snippets": snippets, "labels": labels}
    given |= {"speakers": speakers or (), "narrators": narrators or (), "picture": output}
    found = _open(folder).cluster(data, read_options=read_options, **given)
    if embeddings:
        write_json_lines(found["points"], embeddings)
    _report(found, as_json, cluster_table(found))


@persona.command()
@with_read_options
@with_flags("source", _LINE_FLAGS, dict)
def enroll(
    folder: Folder,
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="The new persona. [default: each speaker of --data]"),
    ] = None,
    lines: Typed = None,
    replace: Annotated[bool, typer.Option("--replace", help="Enroll the name anew.")] = False,
    min_lines: Annotated[
        int, typer.Option(metavar="N", min=1, help="Of a whole cast, leave out those with fewer.")
    ] = 8,
    *,
    source: dict[str, Any],
    read_options: "ReadOptions",
) -> None:
    """Add a persona from a few lines, or a whole cast from a script, without training."""
    from wellspoken.data.reading import listing

    if name is not None:
        source = {"speakers": [name]} | source if "data" in source else source
        _open(folder).enroll(name, _lines(lines, read_options, **source), replace=replace)
        note(f"Enrolled {name} in {folder}.")
    elif "data" in source and "file" not in source:
        how: dict[str, Any] = {"min_lines": min_lines, "replace": replace}
        names = _open(folder).enroll_cast(read_options=read_options, **source | how)
        note(f"Enrolled {len(names):,} speaker(s) in {folder}: {listing(names)}")
    else:
        raise InputError("Give the new persona's NAME, or a script with --data for its whole cast.")


def _open(folder: Path) -> "Personas":
    from wellspoken.personas.personas import load_personas

    return load_personas(folder)


def _lines(
    typed: list[str] | None,
    options: "ReadOptions",
    file: Path | None = None,
    data: str | None = None,
    speakers: list[str] | None = None,
    narrators: list[str] | None = None,
) -> "Lines":
    from os.path import isfile

    from wellspoken.data.files.text import text_lines
    from wellspoken.personas.data.cast import spoken_by
    from wellspoken.personas.data.snippets import read_snippets

    if sum(map(bool, (typed, file, data))) > 1 or bool(data) != bool(speakers):
        raise InputError("Give the lines in one way: typed, --file, or --data with --speaker.")
    if data and speakers:
        return spoken_by(read_snippets(data, options, "test", narrators or ()), speakers)
    if file:
        return [line.text for line in text_lines(file, options.encoding)]
    if typed and len(typed) == 1 and isfile(typed[0]):  # noqa: PTH113  (never raises)
        raise InputError(f"{typed[0]} is a file. Give it to --file, or to --data with --speaker.")
    if not typed and sys.stdin.isatty():
        note("Type the lines, then Ctrl-D.")
    return typed or sys.stdin.read()


def _report(result: dict[str, Any], as_json: bool, tables: Any) -> None:
    from wellspoken.cli.tables import show

    if as_json:
        print(json.dumps(result, indent=2))
    else:
        show(tables)
