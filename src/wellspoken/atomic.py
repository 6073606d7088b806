"""Writing a file or a folder so that it appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wellspoken.errors import InputError

DRAFTS = ".*.partial"  # A glob for the drafts that a killed process leaves behind.


@contextmanager
def atomic_write(path: Path, parents: bool = False) -> Iterator[Path]:
    """Yield a free path beside `path`. What the block writes there then takes `path`'s place."""
    target = path.resolve()
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        if parents:
            target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    finally:
        discard(draft)


def discard(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    elif os.path.lexists(draft):
        draft.unlink()
