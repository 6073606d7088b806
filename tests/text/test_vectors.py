import subprocess
import sys

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.data import Conversation, Exchange, Message
from wellspoken.errors import InputError
from wellspoken.metrics.attributes.bins import Scorers
from wellspoken.text.vectors import load_vectors
from wellspoken.text.vectors.encoder import VectorCache


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WELLSPOKEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize(
    "content",
    [
        b"rose 1 2\nthorn 3 4\n",
        b"\xef\xbb\xbfrose 1 2 \r\n\r\nthorn 3 4",
        b"2 2\nrose 1 2\nthorn 3 4\n",
        b"rose 1 2\nthorn bush 9 9\nthorn 3 4\n",
    ],
    ids=["plain", "windows", "word2vec header", "entry with a space"],
)
def test_glove_files_give_their_rows_and_zeros_for_unknown_words(tmp_path, content):
    (tmp_path / "v.txt").write_bytes(content)
    embedded = load_vectors(tmp_path / "v.txt").embed_words(["thorn", "spade", "rose"])
    assert embedded.tolist() == [[3, 4], [0, 0], [1, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no word vectors"),
        ("these are not vectors\n", "line 1"),
        ("rose 1 2\nthorn 3\n", "line 2"),
        ("rose 1 2\nthorn 3 nan\n", "line 2"),
    ],
)
def test_a_malformed_glove_file_is_refused(tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        load_vectors(tmp_path / "v.txt").embed_words(["thorn"])


def test_vectors_for_another_language_are_refused(tmp_path):
    (tmp_path / "v.txt").write_text("rose 1 2\n")
    with pytest.raises(InputError, match="no vector for any word"):
        Scorers.fit([Conversation((Message("user", "роза"),))], None, str(tmp_path / "v.txt"))


@pytest.mark.parametrize("name", ["missing.txt", "missing/model/folder", ""])
def test_unknown_vectors_are_an_input_error(tmp_path, name):
    with pytest.raises(InputError, match=tmp_path.name):
        load_vectors(tmp_path / name)


def test_relatedness_is_the_sentence_transformers_cosine_from_a_cold_or_warm_cache():
    texts = ["When do I prune roses?", "Cut roses back in February.", "The car park is free."]
    exchanges = [Exchange((texts[0],), reply) for reply in [*texts[1:], ""]]
    scorers = Scorers.fit([], ["relatedness"])
    cold, warm = scorers.score(exchanges), scorers.score(exchanges)

    embedded = SentenceTransformer(DEFAULT_VECTORS).encode(texts, normalize_embeddings=True)
    assert cold[:, 0] == pytest.approx([*(embedded[1:] @ embedded[0]), 0], abs=3e-3)
    assert np.array_equal(cold, warm)


def test_a_vector_is_the_same_alone_as_among_texts_of_other_lengths():
    texts = ["Prune the roses in February. " * n for n in (9, 1, 2, 30)] + ["Hi", "Thank you"]
    encoder = load_vectors(DEFAULT_VECTORS)
    together = encoder.embed_words(texts)
    # The tokenizer drops the space, but the cache does not know these texts.
    alone = np.concatenate([encoder.embed_words([f" {text}"]) for text in texts])
    assert (together * alone).sum(1).min() > 0.999
    assert together[4] @ together[0] < 0.5


def test_the_cache_follows_a_models_weights_not_its_name(tmp_path, cache_folder):
    model = SentenceTransformer(DEFAULT_VECTORS)
    model.save(str(tmp_path / "model"))
    before = load_vectors(tmp_path / "model").embed_words(["rose"])
    [stored] = (cache_folder / "vectors").iterdir()
    assert np.array_equal(VectorCache(stored.stem).read(["rose"])["rose"], before[0])

    next(model.parameters()).data.neg_()
    model.save(str(tmp_path / "model"))
    assert not np.allclose(
        load_vectors(tmp_path / "model").embed_words(["rose"]), before, atol=0.01
    )


WRITER = """
import itertools, sys, numpy as np
from wellspoken.text.vectors.encoder import VectorCache
for number in itertools.count() if sys.argv[1] == "killed" else range(20):
    texts = [f"{sys.argv[1]} {number} {row}" for row in range(50)]
    VectorCache("model").write(texts, np.full((50, 384), number))
    print(flush=True)
"""


def test_the_cache_survives_concurrent_writers_and_a_kill():
    killed, *others = (
        subprocess.Popen([sys.executable, "-c", WRITER, name], stdout=subprocess.PIPE)
        for name in ("killed", "first", "second")
    )
    for _ in range(20):
        killed.stdout.readline()
    killed.kill()
    for writer in (killed, *others):
        writer.communicate()
    assert [writer.returncode for writer in others] == [0, 0]

    expected = {f"{name} {n} 49": n for name in ("killed", "first", "second") for n in range(20)}
    found = VectorCache("model").read(list(expected))
    assert {text: vector.mean() for text, vector in found.items()} == expected


def test_a_damaged_cache_names_the_file_to_delete(cache_folder):
    (cache_folder / "vectors").mkdir(parents=True)
    (cache_folder / "vectors" / "model.sqlite").write_text("not a database" * 100)
    with pytest.raises(InputError, match=r"model\.sqlite.*Delete"):
        VectorCache("model").read(["rose"])
