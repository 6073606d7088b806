"""The command-line application that each command's module registers with."""

from importlib.metadata import entry_points, version
from typing import Annotated

import typer

app = typer.Typer(
    help="Train chat models to give specific, on-topic replies, and see whether it worked.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"wellspoken {version('wellspoken')}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, help="Show the version and exit.")


@app.callback()
def _load_plugins(_: Annotated[bool, _VERSION] = False) -> None:
    for plugin in entry_points(group="wellspoken.plugins"):
        plugin.load()
