"""The command-line application that each command's module registers with."""

import typer

app = typer.Typer(
    help="Train chat models to give specific, on-topic replies, and see whether it worked.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _commands() -> None:
    pass
