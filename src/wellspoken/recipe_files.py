"""TOML recipes, checked so that an error names the key and its line."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from wellspoken.errors import InputError, unknown


class Table(BaseModel):
    """A table of a recipe file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def parse_setting(assignment: str) -> dict[str, Any]:
    """`weights.repetitiveness=0` as nested tables."""
    try:
        return tomllib.loads(assignment)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"Cannot read the setting {assignment!r}. Write it as TOML, such as temperature=0.5."
        ) from error


def merge_settings(*tables: Mapping[str, Any]) -> dict[str, Any]:
    return merged(merge_settings(*tables[:-1]), tables[-1]) if tables else {}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if nested else value
    return result


class Origin:
    """Where each value came from, so that an error can point to it."""

    def __init__(self, file: str | Path | None, options: dict[str, Any]) -> None:
        self.file, self.options = file, options
        try:
            self.text = "" if file is None else Path(file).read_text(encoding="utf-8-sig")
            self.table = tomllib.loads(self.text)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"{file}: {cause}. A recipe is a TOML file in UTF-8.") from error

    def validate(self, kind: Any, values: Mapping[str, Any], within: tuple[str, ...] = ()) -> Any:
        try:
            return TypeAdapter(kind).validate_python(values)
        except ValidationError as error:
            problem = error.errors()[0]
            if isinstance(ours := problem.get("ctx", {}).get("error"), InputError):
                raise ours from None
            path = (*within, *(part for part in problem["loc"] if isinstance(part, str)))
            if is_dataclass(kind):
                path = path[:1]  # The rest names the branches of a union.
            name = ".".join(path)
            if problem["type"] == "extra_forbidden":
                cause = str(unknown("recipe key", name, _keys(kind, path[len(within) :], within)))
            elif problem["type"] == "missing":
                cause = f"No {name} is given. Pass --{name}, or set it in the recipe."
            else:
                cause = f"{name} cannot be {problem['input']!r}. {problem['msg']}."
            raise InputError(self.place(path) + cause) from None

    def place(self, path: tuple[str, ...]) -> str:
        given: Any = self.options
        for key in path:
            given = given.get(key) if isinstance(given, Mapping) else None
        key_pattern = re.compile(rf"(^|[\[.{{,])\s*[\"']?{re.escape(path[-1])}[\"']?\s*[=.\]]")
        for number, line in enumerate(self.text.splitlines() if given is None else [], 1):
            if key_pattern.search(line.partition("#")[0]):
                return f"{self.file}, line {number}: "
        return ""


def _keys(kind: type[BaseModel], path: tuple[str, ...], within: tuple[str, ...]) -> list[str]:
    """The keys allowed beside the last one of `path`."""
    table: Any = kind
    for key in path[:-1]:
        table = table.model_fields[key].annotation
    return [".".join([*within, *path[:-1], key]) for key in table.model_fields]
