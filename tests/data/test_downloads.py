import hashlib
import io
import tarfile
import zipfile
from http.server import SimpleHTTPRequestHandler

import pytest

from wellspoken.data import has_split, read_corpus
from wellspoken.data.files.downloads import CORPORA
from wellspoken.errors import InputError


@pytest.fixture(autouse=True)
def mirror(serve, tmp_path, monkeypatch):
    address = serve(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    monkeypatch.setenv("WELLSPOKEN_MIRROR", address)
    monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)


def dailydialog_zip(count):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("test/dialogues_act_test.txt", "1 2\n" * count)
        archive.writestr("test/dialogues_test.txt", "Tea ? __eou__ Please . __eou__\n" * count)
    return saved.getvalue()


def personachat_tgz():
    saved = io.BytesIO()
    with tarfile.open(fileobj=saved, mode="w:gz") as archive:
        for split in ("train", "valid", "test"):
            text = f"1 which split ?\t{split}\n".encode()
            entry = tarfile.TarInfo(f"personachat/{split}_self_original.txt")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    return saved.getvalue()


def test_dailydialog_is_fetched_once(write):
    served = write("mirror/dailydialog/test.zip", dailydialog_zip(1000))
    assert len(read_corpus("dailydialog", split="test").conversations) == 1000
    served.unlink()
    assert len(read_corpus("DailyDialog", split="test").conversations) == 1000


def test_a_mirror_may_be_a_folder(write, tmp_path, monkeypatch):
    write("copy/dailydialog/test.zip", dailydialog_zip(1000))
    monkeypatch.setenv("WELLSPOKEN_MIRROR", (tmp_path / "copy").as_uri())
    assert len(read_corpus("dailydialog", split="test").conversations) == 1000


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "404"), (dailydialog_zip(999), "999 lines"), (b"<html>", "not a whole archive")],
    ids=["missing", "short", "no archive"],
)
def test_a_bad_download_is_refused_and_not_cached(write, content, cause):
    if content:
        write("mirror/dailydialog/test.zip", content)
    with pytest.raises(InputError, match=cause):
        read_corpus("dailydialog", split="test")
    write("mirror/dailydialog/test.zip", dailydialog_zip(1000))
    assert len(read_corpus("dailydialog", split="test").conversations) == 1000


def test_personachat_is_checked_by_its_hash_and_fetched_once_for_all_splits(write, monkeypatch):
    served = write("mirror/personachat/personachat.tgz", personachat_tgz())
    with pytest.raises(InputError, match=r"SHA256.*WELLSPOKEN_MIRROR"):
        read_corpus("personachat")

    digest = hashlib.sha256(served.read_bytes()).hexdigest()
    for split, download in CORPORA["personachat"].items():
        monkeypatch.setitem(CORPORA["personachat"], split, download._replace(sha256=digest))
    assert read_corpus("personachat").conversations[0].turns[1].content == "train"
    served.unlink()
    corpus = read_corpus("personachat", split="validation")
    assert corpus.conversations[0].turns[1].content == "valid"


def test_splits_are_known_without_a_download():
    assert has_split("dailydialog", "test") and not has_split("convai2", "test")
    with pytest.raises(InputError, match="convai2 has no test split"):
        read_corpus("convai2", split="test")
