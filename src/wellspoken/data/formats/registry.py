"""The formats, and which of them a file is in. A new one is a reader and a line in `FORMATS`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from wellspoken.data.apps import (
    assistants,
    discord,
    messenger,
    slack,
    subtitles,
    telegram,
    wechat,
    whatsapp,
)
from wellspoken.data.desks.layout import lists_tickets
from wellspoken.data.desks.reader import format_of
from wellspoken.data.desks.vendors import DESKS
from wellspoken.data.files.text import WORKBOOKS, kind_of, opening_of
from wellspoken.data.formats import (
    corpora,
    messages,
    oasst,
    pairs,
    parlai,
    preference,
    threads,
    transcript,
    turns,
)
from wellspoken.data.formats.columns import any_named
from wellspoken.data.mail.threads import MAIL
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import (
    ExportFormat,
    Format,
    Reading,
    RecordFormat,
    TextFormat,
    field_name,
    listing,
)
from wellspoken.errors import unknown

# In the order in which they are tried.
FORMATS: list[Format] = [
    MAIL,
    assistants.CHATGPT,
    assistants.CLAUDE,
    discord.DISCORD,
    discord.DISCORD_TEXT,
    telegram.TELEGRAM,
    telegram.TELEGRAM_HTML,
    messenger.MESSENGER,
    slack.SLACK,
    whatsapp.WHATSAPP,
    subtitles.SUBTITLES,
    corpora.EMPATHETIC_AS_PUBLISHED,
    corpora.EMPATHETIC,
    discord.DISCORD_TABLE,
    wechat.WECHAT,
    threads.TWITTER,
    *map(format_of, DESKS),
    assistants.OPEN_WEBUI,
    assistants.SILLYTAVERN,
    oasst.OASST,
    messages.GEMINI,
    preference.PREFERENCE,
    parlai.PERSONACHAT_HF,
    messages.MESSAGES,
    threads.CONVOKIT,
    pairs.ALPACA,
    pairs.PAIRS,
    turns.TURNS,
    corpora.DAILYDIALOG,
    parlai.PERSONACHAT,
    parlai.PARLAI,
    transcript.TRANSCRIPT,
]
# Their records answer one another by id, so they leave out the marked ones themselves.
THREADED = (threads.CONVOKIT, oasst.OASST, threads.TWITTER)


def chosen_format(reading: Reading) -> Format | None:
    """The one that the caller or --format asks for."""
    return reading.layout or _format_named(reading.options.format)


def _format_named(name: str | None) -> Format | None:
    by_name = {format.name: format for format in FORMATS}
    if name is not None and name.lower() not in by_name:
        raise unknown("format", name, by_name)
    return by_name[name.lower()] if name else None


def record_format(fields: Mapping[str, Any], options: ReadOptions) -> RecordFormat | None:
    chosen = _format_named(options.format)
    candidates = (pairs.PAIRS, turns.TURNS) if any_named(fields, options) else FORMATS
    for format in (chosen,) if chosen else candidates:
        if isinstance(format, RecordFormat) and format.matches(fields, options):
            is_guess = format is pairs.PAIRS and not (chosen or any_named(fields, options))
            return None if is_guess and lists_tickets(fields) else format
    return None


def text_format(head: Sequence[str]) -> TextFormat | None:
    layouts = (format for format in FORMATS if isinstance(format, TextFormat))
    return next((format for format in layouts if format.matches(head)), None)


def export_format(path: Path, encoding: str | None) -> ExportFormat | None:
    if kind_of(path) in (*WORKBOOKS, ".parquet", ".zip"):
        return None
    opening = opening_of(path, encoding)
    every = (each.export if isinstance(each, RecordFormat) else each for each in FORMATS)
    exports = (format for format in every if isinstance(format, ExportFormat))
    return next((format for format in exports if format.matches(opening)), None)


def unusual_columns(names: Iterable[str]) -> str:
    """What to tell the user about records that no format takes."""
    if lists_tickets(dict.fromkeys(map(field_name, names := list(names)), "")):
        return (
            "it lists a help desk's tickets without their messages, and this format is not read. "
            "Export the tickets with their comments, as JSON. If two columns do hold questions and "
            f"answers, give --prompt-column and --reply-column, among {listing(names)}."
        )
    return (
        f"cannot tell what was said from the columns or fields {listing(names)}. With a row per "
        "pair, give --prompt-column and --reply-column; with a row per turn, --speaker-column and "
        "--text-column. A table needs a header row. If none of these holds the words as plain "
        "text, this format is not read."
    )
