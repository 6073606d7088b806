"""`playground`: serve the page for chatting, for judging or for rating."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from wellspoken.comparison.ratings import open_ratings
from wellspoken.comparison.sampling import Sample
from wellspoken.comparison.votes.opening import open_study
from wellspoken.data import ReadOptions, Source
from wellspoken.data.system_text import read_system_text
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding, ServerOptions
from wellspoken.generation.systems.credentials import check_one_recipient
from wellspoken.keywords import accepts_fields


@accepts_fields
def open_playground(
    runs: str | Path | Sequence[str | Path] = (),
    *,
    persona: str | Path | None = None,
    judge: str | Path | None = None,
    rate: str | Path | None = None,
    data: Source | None = None,
    sample: int = 100,
    limit: int | None = None,
    system: str | Path | None = None,
    character: str | None = None,
    train: Source | None = None,
    vectors: str | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    decoding: Decoding | None = None,
    read_options: ReadOptions | None = None,
    server: ServerOptions | None = None,
) -> None:
    """Serve a page for chatting with `runs` side by side, until Ctrl-C.

    Args:
        persona: A persona model's folder, to say whom each reply sounds like.
        judge: A file for votes. With it, people judge two runs blind, on `sample` prompts of
            `data`, or of its first `limit`.
        rate: A file for ratings. With it, people mark one run's drafts for such prompts send, edit
            or discard.
        system: System text, or a file that holds it.
        character: Who of a cast replies. By default the first.
        train: Conversations or a run, for the scores under each reply. `vectors` serves them too.
        port: By default the first that is free, from 7860.
    """
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise InputError("The playground is an extra. In a clone, run: pip install '.[playground]'")
    from wellspoken.playground.chat import chat_page, open_chat
    from wellspoken.playground.server import serve
    from wellspoken.playground.voting_pages import judging_page, rating_page

    if judge and rate:
        raise InputError("--judge compares two runs, and --rate marks one run's drafts. Give one.")
    if (data or limit) and not (judge or rate):
        flag = "--data" if data else "--limit"
        raise InputError(f"{flag} gives the prompts to read. Add --judge FILE or --rate FILE.")
    if (judge or rate) and character:
        flag = "--judge" if judge else "--rate"
        raise InputError(f"With {flag}, the data says who replies. Choose them with --reply-as.")
    names = [str(runs)] if isinstance(runs, str | Path) else list(map(str, runs))
    check_one_recipient(server.api_key if server else None, names)
    decoding = decoding or Decoding()
    reading, serving = read_options or ReadOptions(), server or ServerOptions()
    to_read = Sample(names, data, sample, decoding, reading, serving, limit, system)
    if judge:
        page = judging_page(open_study(Path(judge), to_read))
    elif rate:
        page = rating_page(open_ratings(Path(rate), to_read))
    else:
        text = read_system_text(system)
        chat = open_chat(names, decoding, vectors, persona, train, read_options, server)
        page = chat_page(chat, text, character)
    serve(page, host, port)
