import gc
import io
import os
import shutil
import sys
import tempfile
from functools import partial

import pytest
import toy
from chat_server import ChatServer
from filelock import FileLock

_cache = tempfile.TemporaryDirectory()
os.environ["WELLSPOKEN_CACHE"] = _cache.name
os.environ["WELLSPOKEN_JUDGE"] = "rules"  # The judge's own tests try its models.
os.environ["OMP_NUM_THREADS"] = "1"  # Tiny models are quicker so.
gc.set_threshold(50_000)  # Imports make millions of objects, and no garbage.


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    # Loading a model collects garbage, which would scan all that earlier tests imported or cached.
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives the folder that `make(folder)` fills. One worker makes it for all of them."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def folder(name, make):
        with FileLock(shared / f"{name}.lock"):
            return shared / name if (shared / name).exists() else make(shared / name)

    return folder


@pytest.fixture(scope="session")
def toy_files(tmp_path_factory):
    """Toy conversations, word vectors, and a tiny untrained model of each pretrained family."""
    return toy.Files(tmp_path_factory.mktemp("files"))


@pytest.fixture(scope="session")
def toy_run(toy_files, made_once):
    """A decoder-only model that has learnt the toy set by our own recipe."""
    return made_once("toy", partial(toy_files.train, objective="wellspoken", max_steps=320))


@pytest.fixture(scope="session")
def toy_personas(toy_files, made_once):
    """A persona model of the toy play."""
    return made_once("play", partial(toy.train_personas, files=toy_files))


@pytest.fixture(scope="session")
def cast_run(toy_files, made_once):
    """One model of three characters, each of whom has a catchphrase."""
    from wellspoken import ReadOptions

    data = toy.catchphrases(8)
    options = {"objective": "mle", "system": "Be brief.", "valid": data, "batch_size": 6}
    options |= {"read_options": ReadOptions(reply_as=list(toy.VOICES)), "learning_rate": 3e-3}
    return made_once("cast", partial(toy_files.train, data=data, max_steps=200, **options))


@pytest.fixture
def wellspoken(monkeypatch, capsys):
    """Type a command, and get its exit code, its output and its notes."""
    from wellspoken.cli import main

    def run(*arguments, stdin=""):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["wellspoken", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def server(monkeypatch, tmp_path):
    for variable in ("OPENAI_API_KEY", "OPENAI_MODEL", "OPENAI_BASE_URL", "WELLSPOKEN_API_KEYS"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / "cache"))
    started = ChatServer()
    yield started
    started.close()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    # Chromium's own toolbar and services would cost as much as our pages do.
    unused = "InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,RenderDocument,BackForwardCache"
    unused += ",PaintHolding,MediaRouter,DialMediaRouteProvider,Translate,OptimizationHints"
    flags = ["--disable-gpu", "--kiosk", f"--disable-features={unused}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
