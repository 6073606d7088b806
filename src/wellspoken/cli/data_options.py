"""The flags that say how to read DATA, shared by every command that takes it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wellspoken.cli.flags import flag, with_flags

_FLAGS = (
    flag("format", "NAME", "The data's format, where it is not recognised."),
    flag("prompt_column", "NAME", "With a row per pair: the column of what was said."),
    flag("reply_column", "NAME", "With a row per pair: the column of the reply."),
    flag("system_column", "NAME", "The column of system text."),
    flag("speaker_column", "NAME", "With a row per turn: the column of who speaks."),
    flag("text_column", "NAME", "With a row per turn: the column of what they say."),
    flag(
        "conversation_columns",
        "NAME",
        "A column that identifies a conversation. Repeat it for several.",
        list[str] | None,
        "--conversation-column",
    ),
    flag("order_column", "NAME", "The column of numbers or ISO times that orders the rows."),
    flag(
        "reply_as",
        "SPEAKER",
        "The speaker to imitate; everyone else is the user. Repeat it for a cast.",
        list[str] | None,
    ),
    flag(
        "skip_speakers",
        "SPEAKER",
        "A speaker to leave out, such as a narrator. Repeat it for several.",
        list[str] | None,
        "--skip-speaker",
    ),
    flag("sheet", "NAME", "The sheet of a workbook."),
    flag("encoding", "NAME", "The text's encoding, if not UTF-8: cp1252, utf-16, ..."),
    flag("literal_quotes", None, "Quotation marks in a CSV or TSV file are ordinary text.", bool),
    flag(
        "pause",
        "HOURS",
        "In an app's chat, so long a silence ends a conversation. [default: 3]",
        float | None,
    ),
    flag(
        "redact",
        None,
        "Swap personal details for made-up ones. [default: to train, and for a judge elsewhere]",
        bool | None,
        "--redact/--no-redact",
    ),
    flag(
        "redact_patterns",
        "REGEX",
        "Redact what matches too.",
        list[str] | None,
        "--redact-pattern",
    ),
    flag(
        "keep",
        "TEXT",
        "A public detail or name that redaction leaves as it is.",
        list[str] | None,
    ),
    flag("names_model", "NAME", "The model that finds names for redaction, or none."),
)


def _read_options(**given: Any) -> Any:
    from wellspoken.data import ReadOptions

    return ReadOptions(**given)


with_read_options = with_flags("read_options", _FLAGS, _read_options)

SwapsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="List what redaction swapped, as CSV.")
]
