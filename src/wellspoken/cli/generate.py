"""`wellspoken generate` and `wellspoken chat`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.decoding_options import with_decoding
from wellspoken.generation.decoding_options import Decoding
from wellspoken.terminal import note, printable

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions

RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run folder, or a model's name or folder.")
]


@app.command()
@with_read_options
@with_decoding
def generate(
    run: RunArgument,
    data: Annotated[str, typer.Argument(metavar="DATA", help="The conversations to reply to.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Reply to the first N contexts only.")
    ] = None,
    *,
    decoding: Decoding,
    read_options: "ReadOptions",
) -> None:
    """Write the model's reply beside each human one, as JSON Lines. Greedy by default."""
    from wellspoken.data import write_json_lines
    from wellspoken.data.files import check_writable

    if output:
        check_writable(output, source=Path(data))

    from wellspoken.generation.generate import generate

    replies = generate(run, data, limit=limit, decoding=decoding, read_options=read_options)
    write_json_lines((reply._asdict() for reply in replies), output)


@app.command()
@with_decoding
def chat(
    run: RunArgument,
    system: Annotated[
        str | None, typer.Option(metavar="TEXT", help="System text, such as a persona.")
    ] = None,
    *,
    decoding: Decoding,
) -> None:
    """Talk to a model in the terminal."""
    from wellspoken.generation.chat_model import load

    model = load(run)
    opening = [{"role": "system", "content": system}] if system else []
    messages = list(opening)
    note("Type a message. /reset starts afresh; /quit or Ctrl-D ends.")
    while (text := _next_message()) != "/quit":
        if text == "/reset":
            messages = list(opening)
        elif text:
            messages.append({"role": "user", "content": text})
            messages.append({"role": "assistant", "content": model.reply(messages, decoding)})
            print(printable(messages[-1]["content"]), flush=True)


def _next_message() -> str:
    try:
        return input("> " if sys.stdin.isatty() else "").strip()
    except (EOFError, KeyboardInterrupt):
        return "/quit"
