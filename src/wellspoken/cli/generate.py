"""`wellspoken generate` and `wellspoken chat`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.decoding_options import with_decoding
from wellspoken.cli.process import tune_for_models
from wellspoken.cli.prompt_options import (
    CharacterOption,
    SystemOption,
    with_prompt_options,
    with_server_options,
)
from wellspoken.generation.options import Decoding
from wellspoken.terminal import note, printable

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions
    from wellspoken.generation.systems import ServerOptions

RunArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN", help="A run folder, a model's name or folder, or a server's URL."
    ),
]


@app.command()
@with_read_options
@with_server_options
@with_decoding
@with_prompt_options
def generate(
    run: RunArgument,
    data: Annotated[str, typer.Argument(metavar="DATA", help="The conversations to reply to.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
    ] = None,
    *,
    decoding: Decoding,
    prompts: dict[str, Any],
    server: "ServerOptions",
    read_options: "ReadOptions",
) -> None:
    """Write the model's reply beside each human one, as JSON Lines. Greedy by default."""
    from wellspoken.generation.generate import generate
    from wellspoken.generation.replies_file import write_replies

    tune_for_models()
    how: dict[str, Any] = {"decoding": decoding, "server": server, "read_options": read_options}
    replies = generate(run, data, output=output, **prompts | how)
    if not output:
        write_replies(replies, None)


@app.command()
@with_server_options
@with_decoding
def chat(
    run: RunArgument,
    system: SystemOption = None,
    character: CharacterOption = None,
    *,
    decoding: Decoding,
    server: "ServerOptions",
) -> None:
    """Talk to a model in the terminal."""
    from wellspoken.data import Message
    from wellspoken.data.characters import character_asked, member
    from wellspoken.data.reading import listing
    from wellspoken.data.system_text import read_system_text
    from wellspoken.generation.systems import load

    tune_for_models()
    system = read_system_text(system)
    model = load(run, server=server)
    given = (Message("system", system),) if system else ()
    if not character and model.cast and character_asked(given) not in model.cast:
        character = model.cast[0]
        note(f"Replying as {character}. --character chooses among {listing(model.cast)}.")
    asking = model.in_character(member(character, model.cast), given) if character else given
    opening = [message.as_dict() for message in asking]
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
