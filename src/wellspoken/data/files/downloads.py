"""Data that is asked for by name.

The public corpora are fetched once, checked, and cached. A Hugging Face data set is named
`owner/name` or `owner/name:subset`.
"""

import os
import re
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from wellspoken.cache import cache_folder
from wellspoken.data.files.text import DATA_KINDS, kind_of, replacing
from wellspoken.data.splits import SPLITS, pick_split, split_called, split_named_in
from wellspoken.errors import InputError
from wellspoken.terminal import note

_HUB_NAME = re.compile(r"(\w[\w.-]*)/[\w.-]+(:[\w.-]+)?")


class Download(NamedTuple):
    """A file in an archive. It is checked by the archive's hash, or else by its count of lines."""

    url: str
    member: str
    sha256: str | None = None
    lines: int | None = None


_DAILYDIALOG = "https://huggingface.co/datasets/roskoN/dailydialog/resolve/main"
_PARLAI = "http://parl.ai/downloads"

CORPORA: dict[str, dict[str, Download]] = {
    "dailydialog": {
        split: Download(f"{_DAILYDIALOG}/{split}.zip", f"dialogues_{split}.txt", lines=lines)
        for split, lines in zip(SPLITS, (11_118, 1000, 1000), strict=True)
    },
    "personachat": {
        split: Download(
            f"{_PARLAI}/personachat/personachat.tgz",
            f"{prefix}_self_original.txt",
            "507cf8641d333240654798870ea584d854ab5261071c5e3521c20d8fa41d5622",
        )
        for split, prefix in zip(SPLITS, ("train", "valid", "test"), strict=True)
    },
    "convai2": {
        split: Download(
            f"{_PARLAI}/convai2/convai2_fix_723.tgz",
            f"{prefix}_self_original_no_cands.txt",
            "d0ae89defe2fd0b0a4221eaa642a457d7d40cef475f54798119c7f3b8dd9361d",
        )
        for split, prefix in (("train", "train"), ("validation", "valid"))
    },
}


def downloaded(name: str, split: str) -> Path:
    """The cached file of a corpus's split. A file is in the cache only once it is checked."""
    from filelock import FileLock

    wanted = pick_split(name, split, CORPORA[name])
    folder = cache_folder() / "corpora" / name
    path = folder / wanted.member
    if path.is_file():
        return path
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The processes of one run all ask at once.
        with FileLock(folder / ".lock"):
            if not path.is_file():
                together = [other for other in CORPORA[name].values() if other.url == wanted.url]
                _install(together, folder)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Set WELLSPOKEN_CACHE to another folder."
        ) from error
    return path


def _install(downloads: list[Download], folder: Path) -> None:
    url, sha256 = downloads[0].url, downloads[0].sha256
    if mirror := os.environ.get("WELLSPOKEN_MIRROR"):
        url = f"{mirror.rstrip('/')}/{folder.name}/{PurePosixPath(url).name}"
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        archive = _fetch(url, sha256, scratch)
        for download in downloads:
            content = _member(archive, download.member, url)
            lines = sum(bool(line.strip()) for line in content.splitlines())
            if download.lines not in (None, lines):
                raise _failed(url, f"{download.member} has {lines:,} lines, not {download.lines:,}")
            with replacing(folder / download.member) as file:
                file.write(content)


def _fetch(url: str, sha256: str | None, folder: str) -> Path:
    from urllib.request import urlretrieve

    import pooch

    note(f"Downloading {url}")
    pooch.get_logger().setLevel("WARNING")  # Or it advises the user on pooch's own arguments.
    # A mirror may be a folder, and pooch has no downloader for those.
    copy = (lambda url, file, _: urlretrieve(url, file)) if url.startswith("file:") else None
    try:
        name, shown = PurePosixPath(url).name, sys.stderr.isatty()
        return Path(pooch.retrieve(url, sha256, name, folder, downloader=copy, progressbar=shown))
    except (OSError, ValueError) as error:
        raise _failed(url, str(error)) from error


def _member(archive: Path, name: str, url: str) -> bytes:
    """One file's content. Nothing is unpacked by the paths that the archive gives."""
    try:
        if url.endswith(".zip"):
            with zipfile.ZipFile(archive) as zipped:
                for path in zipped.namelist():
                    if PurePosixPath(path).name == name:
                        return zipped.read(path)
        else:
            with tarfile.open(archive) as tarred:
                for entry in tarred:
                    is_wanted = PurePosixPath(entry.name).name == name
                    if is_wanted and (file := tarred.extractfile(entry)):
                        return file.read()
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        raise _failed(url, f"it is not a whole archive: {error}") from error
    raise _failed(url, f"it holds no {name}")


def _failed(url: str, cause: str) -> InputError:
    return InputError(
        f"Cannot use {url} ({cause}). Try again, set WELLSPOKEN_MIRROR to a copy, or fetch and "
        "unpack it yourself and name the folder."
    )


def is_hub_name(name: str) -> bool:
    """A mistyped path such as `data/chats.csv` is not sent to the Hub."""
    match = _HUB_NAME.fullmatch(name)
    return bool(match and kind_of(Path(name)) not in DATA_KINDS and not Path(match[1]).exists())


def hub_splits(name: str) -> dict[str, Any]:
    """The rows of each split. A split such as `train_sft` stands in where `train` is missing."""
    repository, _, subset = name.partition(":")
    try:
        from datasets import load_dataset

        loaded = load_dataset(repository, subset or None)
    except ImportError as error:
        raise InputError(
            f"{name} is not a file or folder here. To read it as a Hugging Face data set, "
            f"install the extra, in a clone: pip install '.[hub]' ({error})."
        ) from error
    # `datasets` has no common class for its errors, nor for those of the libraries below it.
    except Exception as error:
        raise InputError(
            f"{name} is not a file or folder here, and did not load as a Hugging Face data set "
            f"({error}). Check the path or name; name a subset as owner/name:subset; for a private "
            "or gated data set, run `hf auth login`."
        ) from error
    splits: dict[str, Any] = {}
    for own_name in sorted(loaded, key=lambda own_name: split_called(own_name) is None):
        splits.setdefault(split_named_in(own_name) or own_name, loaded[own_name])
    return splits
