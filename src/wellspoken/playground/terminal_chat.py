"""`chat`: a conversation with one model in the terminal."""

import sys
from pathlib import Path

from wellspoken.data import Message
from wellspoken.data.characters import character_asked, member
from wellspoken.data.reading import listing
from wellspoken.data.system_text import read_system_text
from wellspoken.generation.options import Decoding, ServerOptions
from wellspoken.generation.systems import load
from wellspoken.keywords import accepts_fields
from wellspoken.terminal import note, printable


@accepts_fields
def chat(
    run: str | Path,
    *,
    system: str | Path | None = None,
    character: str | None = None,
    decoding: Decoding | None = None,
    server: ServerOptions | None = None,
) -> None:
    """Reply to each line of standard input, until `/quit`. For a program, there is `load`.

    Args:
        run: A run folder, a model's name or folder, or a server's URL.
        system: System text, or a file that holds it.
        character: Who of a cast replies. By default the first.
    """
    text = read_system_text(system)
    model = load(run, server=server)
    given = (Message("system", text),) if text else ()
    if not character and model.cast and character_asked(given) not in model.cast:
        character = model.cast[0]
        note(f"Replying as {character}. --character chooses among {listing(model.cast)}.")
    asking = model.in_character(member(character, model.cast), given) if character else given
    opening = [message.as_dict() for message in asking]
    messages = list(opening)
    note("Type a message. /reset starts afresh; /quit or Ctrl-D ends.")
    while (typed := _next_message()) != "/quit":
        if typed == "/reset":
            messages = list(opening)
        elif typed:
            messages.append({"role": "user", "content": typed})
            messages.append({"role": "assistant", "content": model.reply(messages, decoding)})
            print(printable(messages[-1]["content"]), flush=True)


def _next_message() -> str:
    try:
        return input("> " if sys.stdin.isatty() else "").strip()
    except (EOFError, KeyboardInterrupt):
        return "/quit"
