"""`wellspoken inspect`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.scoring_options import JsonOption, VectorsOption

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions


@app.command()
@with_read_options
def inspect(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A file, a folder or a data set's name.")
    ],
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help="Also show the tokens that this model would train on."),
    ] = None,
    valid: Annotated[
        str | None, typer.Option(metavar="DATA", help="Validation data to check for overlap.")
    ] = None,
    vectors: VectorsOption = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Score the attributes of N random replies. [default: 2000]"
        ),
    ] = None,
    as_json: JsonOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Show what was read or skipped, the blandest replies, duplicates and overlap."""
    from wellspoken.choices import DEFAULT_VECTORS
    from wellspoken.cli.inspect_tables import inspection_tables
    from wellspoken.cli.tables import show
    from wellspoken.metrics import inspection

    found = inspection.inspect(
        data,
        model=model,
        valid=valid,
        vectors=vectors or DEFAULT_VECTORS,
        limit=limit or inspection.DEFAULT_SAMPLE_SIZE,
        read_options=read_options,
    )
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show(*inspection_tables(found))
