"""`wellspoken compare`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.decoding_options import with_decoding
from wellspoken.cli.process import tune_for_models
from wellspoken.cli.prompt_options import with_prompt_options, with_server_options
from wellspoken.cli.scoring_options import JsonOption, TrainOption, with_judge, with_scoring
from wellspoken.generation.options import Decoding
from wellspoken.terminal import note

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions
    from wellspoken.generation.systems import ServerOptions


@app.command()
@with_read_options
@with_server_options
@with_decoding
@with_scoring
@with_judge
@with_prompt_options
def compare(
    systems: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN RUN...",
            help="Runs, models, servers' URLs or replies files; baseline first.",
        ),
    ],
    data: Annotated[
        str | None, typer.Option("--data", metavar="DATA", help="The conversations to reply to.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write an HTML report.")
    ] = None,
    train: TrainOption = None,
    as_json: JsonOption = False,
    *,
    scoring: dict[str, Any],
    judge: dict[str, Any],
    decoding: Decoding,
    prompts: dict[str, Any],
    server: "ServerOptions",
    read_options: "ReadOptions",
) -> None:
    """Say whether replies got better, with intervals and a page to read them on."""
    from wellspoken.cli.comparison_tables import comparison_table
    from wellspoken.cli.tables import show
    from wellspoken.comparison.compare import findings_of

    tune_for_models()
    how: dict[str, Any] = {
        "train": train,
        "decoding": decoding,
        "server": server,
        "read_options": read_options,
    }
    findings = findings_of(systems, data, report=output, **scoring | judge | prompts | how)
    if as_json:
        print(json.dumps(findings.as_json(), indent=2))
    else:
        show(comparison_table(findings))
    if output:
        note(f"The report is in {output}")
