"""Click commands whose flags come in groups, and are made from the fields of typed classes."""

import ast
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from itertools import pairwise
from pkgutil import resolve_name
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import click

# Where the field's type does not say enough.
_METAVARS = {"system": "TEXT|FILE", "persona": "DIR", "pause": "HOURS", "timeout": "SECONDS"}
_METAVARS |= {"reply_as": "SPEAKER", "skip_speakers": "SPEAKER", "api_key": "[URL=]KEY"}
_METAVARS |= {"redact_patterns": "REGEX", "keep": "TEXT"}
_SINGULAR_TOO = {"conversation_columns", "skip_speakers", "redact_patterns"}


class Field(NamedTuple):
    name: str
    kind: Any
    default: Any  # None also where it has none.
    help: str


def fields_of(table: Any) -> Iterator[Field]:
    """The fields of a dataclass or a pydantic model, each with the docstring below it."""
    (definition,) = ast.parse(inspect.getsource(table)).body
    assert isinstance(definition, ast.ClassDef)
    docstrings = {
        ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }
    declared: Any = table.__dataclass_fields__ if is_dataclass(table) else table.model_fields
    kinds = get_type_hints(table)
    for name, field in declared.items():
        default = field.default if isinstance(field.default, str | float | int | list) else None
        yield Field(name, kinds[name], default, docstrings.get(name, ""))


def _flag(field: Field) -> click.Option:
    """It has no default of its own, so that a recipe's value holds unless the flag is given."""
    name, parts = "--" + field.name.replace("_", "-"), list(_parts(field.kind))
    if bool in parts:
        names = f"{name}/--no-{name[2:]}" if field.default is not False else name
        return click.Option([names], is_flag=True, default=None, help=field.help)
    kind, metavar = (
        (int, "N") if int in parts else (float, "X") if float in parts else (str, "NAME")
    )
    choices = "|".join(part for part in parts if isinstance(part, str))  # The class checks them.
    multiple = any(part in (list, tuple, Mapping) for part in parts)
    remarks = ["Repeat it for several."] * multiple
    remarks += [f"[default: {field.default}]"] * (field.default is not None)
    return click.Option(
        [field.name, *[name.removesuffix("s")] * (field.name in _SINGULAR_TOO), name],
        type=kind,
        multiple=multiple,
        metavar=_METAVARS.get(field.name, choices or metavar),
        help=" ".join([field.help, *remarks]),
        callback=_api_keys if field.name == "api_key" else None,
    )


def _parts(kind: Any) -> Iterator[Any]:
    """Every type, container and literal value within an annotation."""
    yield get_origin(kind) or kind
    for each in get_args(kind):
        yield from _parts(each)


def _api_keys(context: click.Context, flag: click.Parameter, given: Sequence[str]) -> Any:
    if not given:
        return None
    from wellspoken.generation.systems.credentials import parse_keys

    return parse_keys(given, "--api-key")


@dataclass
class Flags:
    """Flags under one heading: those `listed`, or one for each field of the class `source`.

    That class is imported only once a command needs it. With an `argument`, the command gets an
    object of the class under that name, in the flags' place.
    """

    heading: str
    listed: Sequence[click.Option] = ()
    source: str | None = None
    argument: str | None = None
    without: Sequence[str] = ()

    @cached_property
    def options(self) -> list[click.Option]:
        fields = fields_of(resolve_name(self.source)) if self.source else ()
        return [*self.listed, *(_flag(each) for each in fields if each.name not in self.without)]


class Command(click.Command):
    """Its function gets only what the user gave, so each default is stated in one place.

    `headings` names the options to show first, under other headings than their own.
    """

    def __init__(
        self,
        shared: Sequence[Flags] = (),
        headings: Mapping[str, Sequence[str]] | None = None,
        **attributes: Any,
    ) -> None:
        super().__init__(**attributes)
        self.shared, self.headings = shared, headings or {}

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *(each for f in self.shared for each in f.options)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = {each.name: each for each in self.get_params(ctx) if isinstance(each, click.Option)}
        sections = [
            *self.headings.items(),
            ("Options", [each.name for each in super().get_params(ctx)]),
            *((flags.heading, [each.name for each in flags.options]) for flags in self.shared),
        ]
        rows: dict[str, list[Any]] = {}
        for heading, names in sections:
            records = [left.pop(name).get_help_record(ctx) for name in names if name in left]
            rows.setdefault(heading, []).extend(records)
        for heading in filter(rows.get, rows):
            with formatter.section(heading):
                formatter.write_dl(rows[heading])

    def invoke(self, ctx: click.Context) -> Any:
        given = {name: value for name, value in ctx.params.items() if value not in (None, ())}
        for flags in self.shared:
            if flags.source and flags.argument:
                own = {e.name: given.pop(e.name) for e in flags.options if e.name in given}
                given[flags.argument] = resolve_name(flags.source)(**own)
        ctx.params = given
        return super().invoke(ctx)


class Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of use, not of the alphabet.


def command(
    *shared: Flags, headings: Mapping[str, Sequence[str]] | None = None
) -> Callable[[Callable[..., None]], Command]:
    return click.command(cls=Command, shared=shared, headings=headings)
