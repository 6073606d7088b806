"""From a recipe file, flags and arguments to one checked `TrainConfig`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from wellspoken.choices import FROM_SCRATCH
from wellspoken.data import ReadOptions
from wellspoken.data.files.outputs import PARTS_OF_A_RUN
from wellspoken.data.reading import listing
from wellspoken.errors import InputError, unknown
from wellspoken.migrations.recipes import migrated_recipe
from wellspoken.recipe_files import Origin, merge_settings, merged
from wellspoken.training.config import TrainConfig
from wellspoken.training.objective import Settings, Stage
from wellspoken.training.objectives import DEFAULT_OBJECTIVE, OBJECTIVES, settings_of

_READING = {each.name for each in fields(ReadOptions)}
_KEYS = {*TrainConfig.model_fields, *_READING} - {"read_options"}
_FILE_NAME = re.compile(r"(?!\.+$)[^/\\\0]+")


def make_config(
    base: str | Path | TrainConfig | None,
    options: Mapping[str, Any],
    begun: Mapping[str, Any] | None = None,
) -> TrainConfig:
    """The `options` that are not None, over the `base`, over the recipe of a `begun` run."""
    file = None if isinstance(base, TrainConfig) else base
    origin = Origin(file, {key: value for key, value in options.items() if value is not None})
    named = origin.options.get("objective")
    recipe = migrated_recipe(origin.table, file, named)
    recipe = base.stated() if isinstance(base, TrainConfig) else recipe
    stated: dict[str, Any] = {}
    reading = ReadOptions()
    for layer in (begun or {}, recipe, origin.options):
        if misspelt := next((key for key in layer if key not in _KEYS), None):
            raise InputError(origin.place((misspelt,)) + str(_unknown_key(misspelt)))
        own = {key: value for key, value in layer.items() if key in _READING}
        reading = origin.validate(ReadOptions, own).over(reading.stated())
        stated = _overridden(stated, {key: layer[key] for key in layer if key not in own})
    config = origin.validate(TrainConfig, stated | {"read_options": reading})
    settings = _settings(config, origin)
    _check_together(config, settings)
    return config.model_copy(update={"settings": settings.model_dump(exclude_none=True)})


def with_assignments(
    file: str | Path | None, options: Mapping[str, Any], assigned: Mapping[str, Any]
) -> dict[str, Any]:
    """`options` and the keys of `--set`, each of which is the objective's or else the recipe's."""
    named = {**Origin(file, {}).table, **assigned, **options}.get("objective", DEFAULT_OBJECTIVE)
    own = settings_of(named).model_fields if str(named) in OBJECTIVES else {}
    of_recipe = {key: value for key, value in assigned.items() if key in _KEYS and key not in own}
    settings = {key: value for key, value in assigned.items() if key not in of_recipe}
    return merge_settings({"settings": settings}, of_recipe, options)


def _overridden(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    if "epochs" in changes and "max_steps" not in changes:
        base.pop("max_steps", None)
    if "objective" in base and changes.get("objective", base["objective"]) != base["objective"]:
        base.pop("settings", None)  # They belong to the objective that was named with them.
    return merged(base, changes)


def _settings(config: TrainConfig, origin: Origin) -> Settings:
    if config.objective not in OBJECTIVES:
        cause = unknown("objective", config.objective, OBJECTIVES)
        raise InputError(f"{origin.place(('objective',))}{cause}")
    kind = settings_of(config.objective)
    defaults = kind.defaults(from_scratch=config.model in FROM_SCRATCH)
    if config.persona and kind.with_persona is None:
        able = [name for name in OBJECTIVES if settings_of(name).with_persona is not None]
        raise InputError(
            f"The {config.objective} objective has no attributes for --persona to join. "
            f"Use one of {', '.join(able)}."
        )
    if config.persona:
        defaults = merged(defaults, kind.with_persona or {})
    for key in config.settings:
        if key not in kind.model_fields and (remedy := _home_of(key, kind)):
            place = origin.place(("settings", key))
            raise InputError(f"{place}{config.objective} has no setting {key!r}. {remedy}")
    return origin.validate(kind, merged(defaults, config.settings), ("settings",))


def _unknown_key(key: str) -> InputError:
    if (
        not get_close_matches(key, _KEYS, 1, 0.8)
        and key in settings_of(DEFAULT_OBJECTIVE).model_fields
    ):
        return InputError(f"{key!r} is a setting of the objective. Put it under `settings`.")
    return unknown("recipe key", key, _KEYS)


def _home_of(key: str, kind: type[Settings]) -> str:
    """Where a key that is not among the objective's settings may have been meant to go."""
    nested = [path for path in _paths(kind) if path.endswith(f".{key}")]
    guesses = nested or get_close_matches(key, [*kind.model_fields, *_KEYS], 1, 0.8)
    others = [name for name in OBJECTIVES if key in settings_of(name).model_fields]
    remedies = [f"Did you mean {guess!r}?" for guess in guesses[:1]]
    remedies += [f"It is a setting of --objective {name}." for name in others[:1]]
    return " ".join(remedies)


def _paths(table: type[BaseModel]) -> Iterator[str]:
    for name, field in table.model_fields.items():
        yield name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from (f"{name}.{path}" for path in _paths(kind))


def _check_together(config: TrainConfig, settings: Settings) -> None:
    if not config.persona and (config.persona_label or settings.needs_persona):
        raise InputError("Training to stay in character needs a persona model. Add --persona DIR.")
    if not config.lora and (config.quantize or config.train_markers):
        key = "quantize" if config.quantize else "train_markers"
        raise InputError(f"{key} applies to weights that stay frozen. Add --lora.")
    if type(settings).train is Settings.train:
        _check_stages(settings.stages(), config.objective)
        if config.keep_plain:
            cause = f"{config.objective} trains no plain model to keep."
            raise InputError(f"{cause} Leave out keep_plain.")


def _check_stages(stages: Sequence[Stage], objective: str) -> None:
    """Stages and side models keep their files under their names, on any file system."""
    names = ["preferences", *(stage.name.casefold() for stage in stages)]
    files = [*names, *(f"{name}.safetensors" for name in names)]
    sides = {stage.side_model.casefold() for stage in stages if stage.side_model}
    if len(set(files)) < len(files) or not all(map(_FILE_NAME.fullmatch, {*names, *sides})):
        raise InputError(
            f"The stages of {objective} are named {listing(stage.name for stage in stages)}. Give "
            "each a name of its own, in any letter case, that can be a file's name and is "
            'not "preferences".'
        )
    if taken := sides & PARTS_OF_A_RUN:
        raise InputError(f"A run has a {listing(taken)} of its own. Rename the side model.")
    if all(stage.side_model for stage in stages):
        raise InputError(f"No stage of {objective} trains the chat model. Add one.")
