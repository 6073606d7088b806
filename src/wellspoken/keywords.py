"""The keyword arguments of the public functions, which have the names of the flags."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar, get_args

from wellspoken.errors import unknown

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def accepts_fields(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Let `temperature=0.7` stand for `decoding=Decoding(temperature=0.7)`, and so on.

    That holds for each keyword-only parameter of the type `SomeDataclass | None`. A field overrides
    the same one in a given object. Any other keyword raises an `InputError` with a suggestion,
    unless the function has `**options` to check it by.
    """
    parameters = signature(function).parameters
    takes_others = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    homes: dict[str, tuple[str, Any]] = {
        field.name: (name, kind)
        for name, parameter in parameters.items()
        for kind in get_args(parameter.annotation)
        if parameter.kind is parameter.KEYWORD_ONLY and is_dataclass(kind)
        for field in fields(kind)
    }

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Result:
        changes: dict[tuple[str, Any], dict[str, Any]] = {}
        for key in [key for key in options if key not in parameters]:
            if key not in homes and takes_others:
                continue
            if key not in homes:
                raise unknown("option", key, {*parameters, *homes})
            if (value := options.pop(key)) is not None:
                changes.setdefault(homes[key], {})[key] = value
        for (name, kind), values in changes.items():
            options[name] = replace(options.get(name) or kind(), **values)
        return function(*arguments, **options)

    return call
