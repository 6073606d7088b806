"""`wellspoken convert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import SwapsOption, with_read_options

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions


@app.command()
@with_read_options
def convert(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A file, a folder or a data set's name.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
    split: Annotated[
        str,
        typer.Option(metavar="NAME", help="Of a folder or data set: train, validation or test."),
    ] = "train",
    swaps: SwapsOption = None,
    *,
    read_options: "ReadOptions",
) -> None:
    """Write conversations in any format as JSON Lines, one {"messages": [...]} a line."""
    from wellspoken.data import read_corpus, write_json_lines
    from wellspoken.data.corpus import require_split
    from wellspoken.data.files.outputs import check_writable
    from wellspoken.terminal import track

    if output:
        check_writable(output, data, kind="conversations")
    require_split(data, split, read_options)
    corpus = read_corpus(data, read_options, split, swaps)
    corpus.announce()
    conversations = track(corpus.conversations, "Writing", "conversations")
    write_json_lines((conversation.as_record() for conversation in conversations), output)
