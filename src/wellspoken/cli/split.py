"""`wellspoken split`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import SwapsOption, with_read_options
from wellspoken.cli.flags import flag, with_flags
from wellspoken.terminal import printable

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions

_FLAGS = (
    flag("valid", "SHARE", "For validation. [default: 0.1]", float | None),
    flag("test", "SHARE", "For testing. [default: 0.1]", float | None),
    flag("by", "ORDER", "random (default), or time, which tests on the latest."),
    flag("seed", "N", "The seed for a random split.", int | None),
)


@app.command()
@with_read_options
@with_flags("options", _FLAGS, dict)
def split(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A file, a folder or a zip.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder.")],
    swaps: SwapsOption = None,
    *,
    options: dict[str, Any],
    read_options: "ReadOptions",
) -> None:
    """Split conversations for training, validation and testing, with near-duplicates together."""
    from wellspoken.data.splitting import split

    for name, count in split(data, out, swaps=swaps, read_options=read_options, **options).items():
        print(printable(f"{out / name}.jsonl: {count:,}"))
