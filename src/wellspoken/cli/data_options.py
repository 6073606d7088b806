"""The flags that say how to read DATA, shared by every command that takes it."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer


def _flag(
    field: str, metavar: str | None, help: str, kind: Any = str | None, name: str | None = None
) -> inspect.Parameter:
    option = typer.Option(name or f"--{field.replace('_', '-')}", metavar=metavar, help=help)
    return inspect.Parameter(
        f"read_{field}",
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )


_FLAGS = (
    _flag("format", "NAME", "The data's format, where it is not recognised."),
    _flag("prompt_column", "NAME", "With a row per pair: the column of what was said."),
    _flag("reply_column", "NAME", "With a row per pair: the column of the reply."),
    _flag("system_column", "NAME", "The column of system text."),
    _flag("speaker_column", "NAME", "With a row per turn: the column of who speaks."),
    _flag("text_column", "NAME", "With a row per turn: the column of what they say."),
    _flag(
        "conversation_columns",
        "NAME",
        "A column that identifies a conversation. Repeat it for several.",
        list[str] | None,
        "--conversation-column",
    ),
    _flag("order_column", "NAME", "The column of numbers or ISO times that orders the rows."),
    _flag("reply_as", "SPEAKER", "The speaker to imitate; everyone else is the user."),
    _flag(
        "skip_speakers",
        "SPEAKER",
        "A speaker to leave out, such as a narrator. Repeat it for several.",
        list[str] | None,
        "--skip-speaker",
    ),
    _flag("sheet", "NAME", "The sheet of a workbook."),
    _flag("encoding", "NAME", "The text's encoding, if not UTF-8: cp1252, utf-16, ..."),
    _flag("literal_quotes", None, "Quotation marks in a CSV or TSV file are ordinary text.", bool),
)


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags to a command, which gets them as its argument `read_options: ReadOptions`.

    Put it below `@app.command()`.
    """

    @wraps(command)
    def with_flags(*args: Any, **kwargs: Any) -> None:
        from wellspoken.data import ReadOptions

        given = {
            flag.name.removeprefix("read_"): kwargs.pop(flag.name, flag.default) for flag in _FLAGS
        }
        command(*args, **kwargs, read_options=ReadOptions(**given))

    own = inspect.signature(command).parameters
    parameters = [*(own[name] for name in own if name != "read_options"), *_FLAGS]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if parameter.annotation is not parameter.empty
    }
    return with_flags
