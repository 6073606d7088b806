"""Print the reference of every command, option and recipe key, from the code.

python scripts/reference.py > docs/reference/options.md
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from pkgutil import resolve_name
from typing import Any, get_args

import click

from wellspoken.cli import app
from wellspoken.cli.command import Command, Field, Flags, fields_of
from wellspoken.cli.training import TRAINING
from wellspoken.recipe_files import Table
from wellspoken.training.default.recipe import RankedSettings

INTRODUCTION = """\
# Commands and options

<!-- Written by scripts/reference.py. Edit the code's help texts and docstrings, not this page. -->

Each command lists its own options, and links to the groups that it shares with others. In Python
and in a recipe, an option has the flag's name with underscores: `--reply-as` is `reply_as`."""

RECIPES = """\
## Recipe keys

A recipe is a TOML file, given to `train --config`. Its top level takes the keys of
[Training](#training) and of [Reading](#reading). Flags override it.

The objective's own settings go under `[settings]`, or to `--set`, as in `--set guide.weight=0.1`.
These are the settings of the default objective, `ranked`."""


def reference() -> Iterator[str]:
    """The page's paragraphs."""
    commands = dict(_commands(app, "wellspoken"))
    yield from (INTRODUCTION, "## Commands")
    for name, command in commands.items():
        yield from _command(name, command)
    yield "## Groups of options"
    groups = {flags.heading: flags for each in commands.values() for flags in each.shared}
    for flags in (groups.pop(TRAINING.heading), *groups.values()):
        yield from _group(flags)
    yield RECIPES
    yield from _settings("settings", RankedSettings)


def _commands(group: click.Group, prefix: str) -> Iterator[tuple[str, Command]]:
    for name, each in group.commands.items():
        if isinstance(each, click.Group):
            yield from _commands(each, f"{prefix} {name}")
        elif isinstance(each, Command):
            yield f"{prefix} {name}", each


def _command(name: str, command: Command) -> Iterator[str]:
    usage = " ".join([name, *command.collect_usage_pieces(click.Context(command))])
    yield f"### {name.removeprefix('wellspoken ')}"
    yield f"```\n{usage}\n```"
    yield " ".join((command.help or "").split())
    yield _table(["Argument or flag", "Meaning"], map(_described, command.params))
    if headings := [flags.heading for flags in command.shared]:
        links = (f"[{each}](#{each.lower().replace(' ', '-')})" for each in headings)
        yield f"It also takes: {', '.join(links)}."


def _group(flags: Flags) -> Iterator[str]:
    yield f"### {flags.heading}"
    if flags.source is None:
        yield _table(["Flag", "Meaning"], map(_described, flags.options))
        return
    source = resolve_name(flags.source)
    yield f"These are the fields of `wellspoken.{source.__name__}`."
    names = {each.name: _described(each)[0] for each in flags.options}
    rows = ([names.get(field.name, ""), *_key(field)] for field in fields_of(source))
    yield _table(["Flag", "Key", "Default", "Meaning"], rows)


def _settings(name: str, table: type[Table]) -> Iterator[str]:
    fields = list(fields_of(table))
    inner = {field.name: kind for field in fields if (kind := _table_in(field.kind))}
    yield f"### [{name}]"
    yield _table(["Key", "Default", "Meaning"], (_key(f) for f in fields if f.name not in inner))
    for key, kind in inner.items():
        yield from _settings(f"{name}.{key}", kind)


def _table_in(annotation: Any) -> type[Table] | None:
    kinds = (each for each in (annotation, *get_args(annotation)) if isinstance(each, type))
    return next((kind for kind in kinds if issubclass(kind, Table)), None)


def _described(parameter: click.Parameter) -> Sequence[str]:
    name, meaning = parameter.get_help_record(click.Context(app)) or ("", "")
    return f"`{name}`", " ".join(meaning.split())


def _key(field: Field) -> Sequence[str]:
    default = "" if field.default is None else f"`{json.dumps(field.default)}`"
    return f"`{field.name}`", default, field.help


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    cells = (" | ".join(cell.replace("|", r"\|") for cell in line) for line in lines)
    return "\n".join(f"| {line} |" for line in cells)


if __name__ == "__main__":
    print("\n\n".join(reference()))
