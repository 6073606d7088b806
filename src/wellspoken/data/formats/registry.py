"""The formats, and which of them a file is in. A new one is a file here and a line in `FORMATS`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from wellspoken.data.apps import (
    chatgpt,
    claude,
    discord,
    messenger,
    slack,
    subtitles,
    telegram,
    telegram_html,
    whatsapp,
)
from wellspoken.data.files.text import kind_of, opening_of
from wellspoken.data.formats import (
    alpaca,
    convokit,
    dailydialog,
    empathetic,
    gemini,
    intercom,
    messages,
    oasst,
    pairs,
    parlai,
    personachat,
    personachat_hf,
    preference,
    sillytavern,
    transcript,
    turns,
    twitter,
    wechat,
)
from wellspoken.data.formats.columns import any_named
from wellspoken.data.formats.pairs import PAIRS
from wellspoken.data.formats.turns import TURNS
from wellspoken.data.options import ReadOptions
from wellspoken.data.reading import ExportFormat, Format, RecordFormat, TextFormat, listing
from wellspoken.errors import unknown

# In the order in which they are tried.
FORMATS: list[Format] = [
    chatgpt.CHATGPT,
    claude.CLAUDE,
    discord.DISCORD,
    discord.DISCORD_TEXT,
    telegram.TELEGRAM,
    telegram_html.TELEGRAM_HTML,
    messenger.MESSENGER,
    slack.SLACK,
    whatsapp.WHATSAPP,
    subtitles.SUBTITLES,
    empathetic.EMPATHETIC_AS_PUBLISHED,
    empathetic.EMPATHETIC,
    discord.DISCORD_TABLE,
    wechat.WECHAT,
    twitter.TWITTER,
    intercom.INTERCOM,
    sillytavern.SILLYTAVERN,
    oasst.OASST,
    gemini.GEMINI,
    preference.PREFERENCE,
    personachat_hf.PERSONACHAT_HF,
    messages.MESSAGES,
    convokit.CONVOKIT,
    alpaca.ALPACA,
    pairs.PAIRS,
    turns.TURNS,
    dailydialog.DAILYDIALOG,
    personachat.PERSONACHAT,
    parlai.PARLAI,
    transcript.TRANSCRIPT,
]
# Their records answer one another by id, so they leave out the marked ones themselves.
THREADED = (convokit.CONVOKIT, oasst.OASST, twitter.TWITTER)


def chosen_format(options: ReadOptions) -> Format | None:
    """The one that --format names."""
    if options.format is None:
        return None
    by_name = {format.name: format for format in FORMATS}
    if options.format.lower() not in by_name:
        raise unknown("format", options.format, by_name)
    return by_name[options.format.lower()]


def record_format(fields: Mapping[str, Any], options: ReadOptions) -> RecordFormat | None:
    chosen = chosen_format(options)
    candidates = (chosen,) if chosen else (PAIRS, TURNS) if any_named(fields, options) else FORMATS
    for format in candidates:
        if isinstance(format, RecordFormat) and format.matches(fields, options):
            return format
    return None


def text_format(head: Sequence[str]) -> TextFormat | None:
    for format in FORMATS:
        if isinstance(format, TextFormat) and format.matches(head):
            return format
    return None


def export_format(path: Path, encoding: str | None) -> ExportFormat | None:
    if kind_of(path) in (".xlsx", ".xlsm", ".parquet", ".zip"):
        return None
    opening = opening_of(path, encoding)
    exports = (format for format in FORMATS if isinstance(format, ExportFormat))
    return next((format for format in exports if format.matches(opening)), None)


def unusual_columns(names: Iterable[str]) -> str:
    """What to tell the user about records that no format takes."""
    return (
        f"cannot tell what was said from the columns or fields {listing(names)}. With a row per "
        "pair, give --prompt-column and --reply-column; with a row per turn, --speaker-column and "
        "--text-column. A table needs a header row."
    )
