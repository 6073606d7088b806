"""Files of weights that were cut short, and disks that are full."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import is_zipfile

from safetensors import SafetensorError, safe_open

from wellspoken.errors import TrainingStopped

# What Python, `safetensors` and `torch.save` each say of a full disk.
_SIGNS = (
    "No space left",
    "quota exceeded",
    "File too large",
    "file write failed",
    "unexpected pos",
)


def is_intact(file: Path) -> bool:
    try:
        if file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.suffix == ".safetensors":
            safe_open(file, "pt")
        else:
            return file.is_dir() or is_zipfile(file)
    except (OSError, ValueError, SafetensorError):
        return False
    return True


@contextmanager
def naming_a_full_disk(folder: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, SafetensorError) as error:
        if not any(sign in str(error) for sign in _SIGNS):
            raise
        raise TrainingStopped(f"There is no room left to write in {folder}. {remedy}") from error
