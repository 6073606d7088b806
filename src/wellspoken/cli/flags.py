"""Groups of flags that several commands share, and that reach a command as one object."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any

import typer

Command = Callable[..., None]

_PREFIX = "flag_"


def flag(
    field: str, metavar: str | None, help: str, kind: Any = str | None, name: str | None = None
) -> inspect.Parameter:
    option = typer.Option(name or f"--{field.replace('_', '-')}", metavar=metavar, help=help)
    return inspect.Parameter(
        _PREFIX + field,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )


def with_flags(
    argument: str, flags: Sequence[inspect.Parameter], build: Callable[..., Any]
) -> Callable[[Command], Command]:
    """A decorator, for below `@app.command()`. `argument` gets `build(**the flags given)`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def decorated(*args: Any, **kwargs: Any) -> None:
            values = {f.name.removeprefix(_PREFIX): kwargs.pop(f.name, f.default) for f in flags}
            defaults = {f.name.removeprefix(_PREFIX): f.default for f in flags}
            given = {k: v for k, v in values.items() if v is not None and v is not defaults[k]}
            command(*args, **kwargs, **{argument: build(**given)})

        own = inspect.signature(command).parameters
        parameters = [*(own[name] for name in own if name != argument), *flags]
        decorated.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        decorated.__annotations__ = {each.name: each.annotation for each in parameters}
        return decorated

    return decorate
