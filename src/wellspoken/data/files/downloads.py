"""The public corpora that can be asked for by name: fetched once, checked, and cached."""

import os
import sys
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from wellspoken.cache import cache_folder
from wellspoken.data.files.text import replacing
from wellspoken.data.splits import SPLITS, no_such_split
from wellspoken.errors import InputError
from wellspoken.terminal import note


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

    if split not in CORPORA[name]:
        raise no_such_split(name, split, CORPORA[name])
    wanted = CORPORA[name][split]
    root = cache_folder()
    folder = root / "corpora" / name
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
    import tarfile
    import zipfile
    import zlib

    try:
        if url.endswith(".zip"):
            with zipfile.ZipFile(archive) as zipped:
                for path in zipped.namelist():
                    if PurePosixPath(path).name == name:
                        return zipped.read(path)
        else:
            with tarfile.open(archive) as tarred:
                for entry in tarred:
                    if PurePosixPath(entry.name).name == name and (
                        file := tarred.extractfile(entry)
                    ):
                        return file.read()
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        raise _failed(url, f"it is not a whole archive: {error}") from error
    raise _failed(url, f"it holds no {name}")


def _failed(url: str, cause: str) -> InputError:
    return InputError(
        f"Cannot use {url} ({cause}). Try again, set WELLSPOKEN_MIRROR to a copy, or fetch and "
        "unpack it yourself and name the folder."
    )
