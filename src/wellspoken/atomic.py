"""Writing a file or a folder so that it appears whole or not at all, and for its owner alone."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from wellspoken.errors import InputError

DRAFTS = ".*.partial"  # A glob for the drafts that a killed process leaves behind.

_OWNER_ONLY, _NOT_EXECUTABLE = 0o700, 0o666


@contextmanager
def atomic_write(path: Path, parents: bool = False, shared: bool = False) -> Iterator[Path]:
    """Yield a free path. What the block writes there then takes `path`'s place.

    Most of what we write quotes conversations, so only its owner can read it. What is `shared`,
    such as a model, follows the umask. What is replaced keeps its permissions.
    """
    target = path.resolve()
    try:
        if parents:
            target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", f".{target.name[:40]}.", target.parent) as scratch:
            mode = _usual_mode(Path(scratch)) if shared else _OWNER_ONLY
            draft = Path(scratch, target.name)
            yield draft
            for each in (draft, *draft.rglob("*")):
                each.chmod(mode if each.is_dir() else mode & _NOT_EXECUTABLE)
            _put(draft, target)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot write {path}: {cause}. Choose another place.") from error


def private_folder(folder: Path) -> Path:
    """Make sure that the folder exists, and that only its owner can look into it."""
    folder.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
    folder.chmod(_OWNER_ONLY)
    return folder


def discard(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    elif os.path.lexists(draft):
        draft.unlink()


def _put(draft: Path, target: Path) -> None:
    if draft.is_dir() and target.is_dir() and not any(target.iterdir()):
        # Windows cannot replace a folder, and nothing can replace one that is mounted.
        for each in list(draft.iterdir()):
            shutil.move(each, target)
        return
    if target.exists():
        draft.chmod(target.stat().st_mode)
    draft.replace(target)


def _usual_mode(scratch: Path) -> int:
    """That of a new folder. Asking for the umask would change it for other threads."""
    (probe := scratch / "probe").mkdir()
    mode = stat.S_IMODE(probe.stat().st_mode)
    probe.rmdir()
    return mode
