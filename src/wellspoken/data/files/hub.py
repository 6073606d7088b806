"""Hugging Face data sets, named `owner/name` or `owner/name:subset`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wellspoken.data.files.kinds import DATA_KINDS
from wellspoken.data.files.text import kind_of
from wellspoken.data.splits import no_such_split, split_called, split_named_in
from wellspoken.errors import InputError

_NAME = re.compile(r"(\w[\w.-]*)/[\w.-]+(:[\w.-]+)?")


def is_hub_name(name: str) -> bool:
    """A mistyped path such as `data/chats.csv` is not sent to the Hub."""
    match = _NAME.fullmatch(name)
    return bool(match and kind_of(Path(name)) not in DATA_KINDS and not Path(match[1]).exists())


def hub_splits(name: str) -> dict[str, Iterable[Any]]:
    """The rows of each split. A split such as `train_sft` stands in where `train` is missing."""
    repository, _, subset = name.partition(":")
    with _explained(name):
        from datasets import load_dataset

        loaded = load_dataset(repository, subset or None)
    splits: dict[str, Iterable[Any]] = {}
    for own_name in sorted(loaded, key=lambda own_name: split_called(own_name) is None):
        splits.setdefault(split_named_in(own_name) or own_name, loaded[own_name])
    return splits


def hub_rows(name: str, split: str) -> Any:
    splits = hub_splits(name)
    if split not in splits:
        raise no_such_split(name, split, splits)
    return splits[split]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{name} is not a file or folder here. To read it as a Hugging Face data set, "
            f"install the extra: pip install 'wellspoken[hub]' ({error})."
        ) from error
    # `datasets` has no common class for its errors, nor for those of the libraries below it.
    except Exception as error:
        raise InputError(
            f"{name} is not a file or folder here, and did not load as a Hugging Face data set "
            f"({error}). Check the path or name; name a subset as owner/name:subset; for a private "
            "or gated data set, run `hf auth login`."
        ) from error
