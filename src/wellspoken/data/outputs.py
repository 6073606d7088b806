"""Making sure, before any work, that a command does not write over what it reads."""

import os
from pathlib import Path

from wellspoken.data.files import check_place
from wellspoken.data.folders import would_read
from wellspoken.errors import InputError

_MARKS_OF_A_MODEL = ("recipe.toml", "config.json", "adapter_config.json", "persona.json")
_PARTS_OF_A_RUN = ("conversations.jsonl", "inherited.jsonl", "preferences", "checkpoints")


def check_writable(path: Path, *sources: object) -> None:
    """`sources` are the command's arguments, of which some name files or folders."""
    check_place(path)
    check_apart(path, *sources)


def check_new_folder(out: Path) -> None:
    if out.is_file() or any(out.glob("*")):
        raise InputError(f"{out} holds other files. Give --out a new or empty folder.")


def check_apart(path: Path, *sources: object) -> None:
    named = (os.path.expanduser(each) for each in sources if isinstance(each, str | Path))  # noqa: PTH111
    # Unlike Path's method, this does not raise for a text that is too long to be a name.
    for source in map(Path, filter(os.path.exists, named)):
        if path.exists() and path.samefile(source):
            raise InputError(f"{path} is the file being read. Give -o another name.")
        if source.is_dir() and _is_part_of(source.resolve(), path.resolve()):
            raise InputError(
                f"{path} is a part of {source}, which is being read. Write it elsewhere."
            )


def _is_part_of(folder: Path, path: Path) -> bool:
    if folder not in path.parents:
        return False
    if not any((folder / name).exists() for name in _MARKS_OF_A_MODEL):
        return would_read(folder, path)
    own = path.relative_to(folder).parts
    return path.exists() and (
        own[0] in _PARTS_OF_A_RUN or path.suffix not in (".jsonl", ".html", ".csv")
    )
