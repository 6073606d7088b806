"""`wellspoken score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.process import tune_for_models
from wellspoken.cli.prompt_options import SystemOption, with_server_options
from wellspoken.cli.scoring_options import with_judge

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions
    from wellspoken.generation.systems import ServerOptions


@app.command()
@with_read_options
@with_server_options
@with_judge
def score(
    replies: Annotated[Path, typer.Argument(metavar="REPLIES", help="A replies file.")],
    train: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="Conversations or a run for the judge to learn from."),
    ] = None,
    system: SystemOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
    *,
    judge: dict[str, Any],
    server: "ServerOptions",
    read_options: "ReadOptions",
) -> None:
    """Write each line again with its quality and its faults. Needs no reference."""
    from wellspoken.comparison.score import score
    from wellspoken.data import write_json_lines
    from wellspoken.data.files.outputs import check_writable

    if output:
        check_writable(output, replies, train, system, judge.get("criteria"), kind="replies")
    tune_for_models()
    how: dict[str, Any] = {"system": system, "server": server, "read_options": read_options}
    write_json_lines(score(replies, train=train, **judge | how), output)
