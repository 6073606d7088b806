import os
import tempfile

import pytest
import toy

_cache = tempfile.TemporaryDirectory()
os.environ["WELLSPOKEN_CACHE"] = _cache.name
os.environ["OMP_NUM_THREADS"] = "1"  # Tiny models are quicker so.


@pytest.fixture(scope="session")
def toy_files(tmp_path_factory):
    """Toy conversations, word vectors, and a tiny untrained model of each pretrained family."""
    return toy.Files(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def toy_run(toy_files, tmp_path_factory):
    """A decoder-only model that has learnt the toy set by our own recipe, with controls."""
    out = tmp_path_factory.mktemp("runs") / "toy"
    # The owl's answer has a word twice, and must keep it.
    settings = {"controls": True, "weights": {"repetitiveness": 0}}
    return toy_files.train(out, "llama", objective="wellspoken", max_steps=240, settings=settings)
