"""`wellspoken playground` and `wellspoken votes`."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.decoding_options import with_decoding
from wellspoken.cli.process import tune_for_models
from wellspoken.cli.prompt_options import with_server_options
from wellspoken.cli.scoring_options import JsonOption, TrainOption, VectorsOption
from wellspoken.errors import InputError
from wellspoken.generation.decoding_options import Decoding
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions
    from wellspoken.generation.systems import ServerOptions


@app.command()
@with_read_options
@with_server_options
@with_decoding
def playground(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="RUN...", help="Runs, models or servers' URLs.")
    ] = None,
    persona: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Say whom each model sounds like.")
    ] = None,
    judge: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Judge two runs blind, with the votes in this file."),
    ] = None,
    data: Annotated[
        str | None, typer.Option("--data", metavar="DATA", help="With --judge: the prompts.")
    ] = None,
    sample: Annotated[int, typer.Option(metavar="N", min=1, help="How many to judge.")] = 100,
    train: TrainOption = None,
    vectors: VectorsOption = None,
    host: Annotated[str, typer.Option(help="Who can reach the page.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="[default: the first free from 7860]")
    ] = None,
    *,
    decoding: Decoding,
    server: "ServerOptions",
    read_options: "ReadOptions",
) -> None:
    """Chat with several models side by side in the browser, or have people judge two blind."""
    if not find_spec("gradio"):
        raise InputError("The playground is an extra. Run: pip install 'wellspoken[playground]'")
    if data and not judge:
        raise InputError("--data gives the prompts to judge. Add --judge FILE for the votes.")
    from wellspoken.playground.server import serve

    tune_for_models()
    if judge:
        from wellspoken.playground.judging import judging_page
        from wellspoken.studies.sampling import open_study

        page = judging_page(
            open_study(judge, runs or [], data, sample, decoding, read_options, server)
        )
    else:
        from wellspoken.attributes import DEFAULT_VECTORS
        from wellspoken.playground.chat import Playground

        vectors = vectors or DEFAULT_VECTORS
        page = Playground(
            runs or [], decoding, vectors, persona, train, read_options, server
        ).page()
    serve(page, host, port)


@app.command()
def votes(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file of `playground --judge`.")],
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write preference pairs, as JSON Lines.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every vote.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Count the judges' votes: win, loss, tie, their agreement, and a sign test."""
    from wellspoken.cli.tables import show, votes_table
    from wellspoken.data import write_json_lines
    from wellspoken.data.files import check_writable
    from wellspoken.studies.exports import preference_pairs, write_table
    from wellspoken.studies.results import results
    from wellspoken.studies.study import Study

    study = Study(file)
    for output in filter(None, (pairs, csv)):
        check_writable(output, file)
    if pairs:
        decided = list(preference_pairs(study))
        write_json_lines(decided, pairs)
        note(f"Wrote the {len(decided):,} of {len(study.pairs):,} pairs that one reply won.")
    if csv:
        write_table(study, csv)
    if as_json:
        print(json.dumps(results(study), indent=2))
    else:
        show(votes_table(results(study)))
