"""Everything that decides a run, as flags and TOML files give it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from wellspoken.attributes import DEFAULT_VECTORS
from wellspoken.data import ReadOptions
from wellspoken.data.reading import listing
from wellspoken.errors import InputError, unknown
from wellspoken.models.frozen import Quantization
from wellspoken.models.hardware import Precision
from wellspoken.models.scratch import FROM_SCRATCH
from wellspoken.objectives import DEFAULT_OBJECTIVE, FORMER_DEFAULT, OBJECTIVES
from wellspoken.objectives.base import Settings, Stage
from wellspoken.recipe_files import Origin, Table, merge_settings, merged
from wellspoken.runs.folder import RunFolder

READING_KEYS = {each.name for each in fields(ReadOptions)}

_FILE_NAME = re.compile(r"(?!\.+$)[^/\\\0]+")


class Recipe(Table):
    """Fields left at None are worked out from the model and the data, in `defaults.py`."""

    format_version: Literal[1] = 1
    model: str
    objective: str = DEFAULT_OBJECTIVE
    system: str | None = None  # The text itself, never a file's name.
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
    quantize: Quantization | None = None
    train_markers: bool | None = None
    gradient_checkpointing: bool | None = None
    precision: Precision = "auto"
    vectors: str = DEFAULT_VECTORS
    persona: str | None = None
    persona_label: str | None = None
    keep_plain: bool | None = None
    preference_beta: PositiveFloat | None = None
    report_to: list[str] = Field(default_factory=list)
    settings: dict[str, Any] = Field(default_factory=dict)
    read_options: ReadOptions = ReadOptions()  # In a file, its keys stand among the others.

    @property
    def objective_settings(self) -> Settings:
        return OBJECTIVES[self.objective].model_validate(self.settings)

    def stated(self) -> dict[str, Any]:
        """As a file holds it."""
        own = self.model_dump(exclude_none=True, exclude={"read_options"})
        return own | self.read_options.stated()

    def to_toml(self) -> str:
        return tomli_w.dumps(self.stated())


def make_recipe(
    file: str | Path | None, options: Mapping[str, Any], begun: Mapping[str, Any] | None = None
) -> Recipe:
    """The recipe in `file`, under the `options` that are not None, with its settings spelt out.

    `begun` is the stored recipe of the run that it is to resume.
    """
    begun_as = begun.get("objective") if begun else None
    origin = Origin(file, {key: value for key, value in options.items() if value is not None})
    stated = origin.table
    if "epochs" in origin.options and "max_steps" not in origin.options:
        stated.pop("max_steps", None)
    if origin.options.get("objective", stated.get("objective")) != stated.get("objective", None):
        # A file's settings belong to the objective that it names.
        stated = {k: v for k, v in stated.items() if k != "settings" or "objective" not in stated}
    from_file = ReadOptions(**{key: stated.pop(key) for key in READING_KEYS & stated.keys()})
    stated = merged(stated, origin.options)
    given = ReadOptions(**{key: stated.pop(key) for key in READING_KEYS & stated.keys()})
    stated["read_options"] = given.over(from_file.stated())
    recipe = origin.validate(Recipe, {"objective": _implied_objective(stated, begun_as)} | stated)
    if recipe.objective not in OBJECTIVES:
        cause = unknown("objective", recipe.objective, OBJECTIVES)
        raise InputError(f"{origin.place(('objective',))}{cause}")
    kind = OBJECTIVES[recipe.objective]
    defaults = kind.defaults(from_scratch=recipe.model in FROM_SCRATCH)
    if begun and begun_as == recipe.objective:
        defaults = merged(defaults, kind.as_begun(begun.get("settings", {})))
    if recipe.persona:
        defaults = merged(defaults, _in_character(recipe.objective))
    settings = origin.validate(kind, merged(defaults, recipe.settings), ("settings",))
    if not recipe.persona and (recipe.persona_label or settings.needs_persona):
        raise InputError("Training to stay in character needs a persona model. Add --persona DIR.")
    if recipe.keep_plain and not any(stage.strengths for stage in settings.stages()):
        raise InputError(f"{recipe.objective} trains no plain model to keep. Leave out keep_plain.")
    if not recipe.lora and (recipe.quantize or recipe.train_markers):
        key = "quantize" if recipe.quantize else "train_markers"
        raise InputError(f"{key} applies to weights that stay frozen. Add --lora.")
    _check_names(settings.stages(), recipe.objective)
    return recipe.model_copy(update={"settings": settings.model_dump(exclude_none=True)})


def with_assignments(
    file: str | Path | None, options: Mapping[str, Any], assigned: Mapping[str, Any]
) -> dict[str, Any]:
    """`options` and the keys of `--set`, each of which is the objective's or else the recipe's."""
    chosen = {**Origin(file, {}).table, **assigned, **options}
    names = [chosen["objective"]] if "objective" in chosen else [DEFAULT_OBJECTIVE, FORMER_DEFAULT]
    own = {key for name in names for key in OBJECTIVES.get(str(name), Settings).model_fields}
    in_recipe = (assigned.keys() & {*Recipe.model_fields, *READING_KEYS}) - own
    for key in assigned.keys() - in_recipe - own:
        if get_close_matches(key, Recipe.model_fields, 1, 0.8):
            raise unknown("recipe key", key, Recipe.model_fields)
    settings = {key: value for key, value in assigned.items() if key not in in_recipe}
    return merge_settings({"settings": settings}, {k: assigned[k] for k in in_recipe}, options)


def _implied_objective(stated: Mapping[str, Any], begun_as: str | None) -> str:
    """Commands and recipes that were written for the former default still mean it."""
    settings = stated.get("settings")
    keys = settings.keys() if isinstance(settings, Mapping) else set()
    is_former = keys & OBJECTIVES[FORMER_DEFAULT].model_fields.keys()
    return FORMER_DEFAULT if is_former or begun_as == FORMER_DEFAULT else DEFAULT_OBJECTIVE


def _in_character(objective: str) -> dict[str, Any]:
    if (defaults := OBJECTIVES[objective].in_character()) is not None:
        return defaults
    able = [name for name, kind in OBJECTIVES.items() if kind.in_character() is not None]
    raise InputError(
        f"The {objective} objective has no attributes for --persona to join. "
        f"Use one of {', '.join(able)}."
    )


def _check_names(stages: Sequence[Stage], objective: str) -> None:
    """Stages and side models keep their files under their names, on any file system."""
    names = [stage.name.casefold() for stage in stages]
    files = [*names, *(f"{name}.safetensors" for name in names)]
    sides = {stage.side_model.casefold() for stage in stages if stage.side_model}
    if len(set(files)) < len(files) or not all(map(_FILE_NAME.fullmatch, {*names, *sides})):
        raise InputError(
            f"The stages of {objective} are named {listing(stage.name for stage in stages)}. Give "
            "each a name of its own, in any letter case, that can be a file's name."
        )
    if taken := sides & RunFolder("").own_names():
        raise InputError(f"A run has a {listing(taken)} of its own. Rename the side model.")
    if all(stage.side_model for stage in stages):
        raise InputError(f"No stage of {objective} trains the chat model. Add one.")
