"""Everything that decides a run, as flags and TOML files give it."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from wellspoken.attributes import DEFAULT_VECTORS
from wellspoken.errors import InputError, unknown
from wellspoken.models.hardware import Precision
from wellspoken.objectives import DEFAULT_OBJECTIVE, OBJECTIVES
from wellspoken.objectives.base import Settings, Table


class Recipe(Table):
    """Fields left at None are worked out from the model and the data, in `defaults.py`."""

    format_version: Literal[1] = 1
    model: str
    objective: str = DEFAULT_OBJECTIVE
    epochs: PositiveFloat | None = None
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    batch_tokens: PositiveInt | None = None
    accumulation: PositiveInt = 1
    learning_rate: PositiveFloat | None = None
    warmup_steps: NonNegativeInt | None = None
    weight_decay: NonNegativeFloat = 0.01
    max_length: int | None = Field(None, ge=8)
    save_steps: PositiveInt | None = None
    patience: PositiveInt | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    lora: bool = False
    lora_rank: PositiveInt = 16
    gradient_checkpointing: bool = False
    precision: Precision = "auto"
    vectors: str = DEFAULT_VECTORS
    report_to: list[str] = Field(default_factory=list)
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def objective_settings(self) -> Settings:
        return OBJECTIVES[self.objective].model_validate(self.settings)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(exclude_none=True))


def make_recipe(file: str | Path | None, options: Mapping[str, Any]) -> Recipe:
    """The recipe in `file`, under the `options` that are not None, with its settings spelt out."""
    origin = _Origin(file, {key: value for key, value in options.items() if value is not None})
    stated = origin.table
    if "epochs" in origin.options and "max_steps" not in origin.options:
        stated.pop("max_steps", None)
    if origin.options.get("objective", stated.get("objective")) != stated.get("objective", None):
        # A file's settings belong to the objective that it names.
        stated = {k: v for k, v in stated.items() if k != "settings" or "objective" not in stated}
    recipe = origin.validate(Recipe, _merged(stated, origin.options))
    if recipe.objective not in OBJECTIVES:
        cause = unknown("objective", recipe.objective, OBJECTIVES)
        raise InputError(f"{origin.place(('objective',))}{cause}")
    settings = origin.validate(OBJECTIVES[recipe.objective], recipe.settings, ("settings",))
    return recipe.model_copy(update={"settings": settings.model_dump(exclude_none=True)})


def parse_setting(assignment: str) -> dict[str, Any]:
    """`weights.repetitiveness=0` as nested tables."""
    try:
        return tomllib.loads(assignment)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"Cannot read the setting {assignment!r}. Write it as TOML, such as temperature=0.5."
        ) from error


def merge_settings(*tables: Mapping[str, Any]) -> dict[str, Any]:
    return _merged(merge_settings(*tables[:-1]), tables[-1]) if tables else {}


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if nested else value
    return merged


class _Origin:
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
            return kind.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            path = (*within, *(part for part in problem["loc"] if isinstance(part, str)))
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
