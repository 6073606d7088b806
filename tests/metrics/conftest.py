import numpy as np
import pytest

from wellspoken import sample
from wellspoken.data import pairs_of, read_corpus
from wellspoken.generation.reply import Reply
from wellspoken.metrics.evaluator import Evaluator
from wellspoken.text.words import words


@pytest.fixture(scope="session")
def sample_vectors(tmp_path_factory):
    """A GloVe file with a random vector for each word of the sample."""
    random = np.random.default_rng(0)
    vocabulary = sorted(set(words(sample.TRAIN.read_text() + sample.TEST.read_text())))
    path = tmp_path_factory.mktemp("vectors") / "glove.txt"
    path.write_text(
        "".join(f"{word} {' '.join(map(str, random.normal(size=8)))}\n" for word in vocabulary)
    )
    return str(path)


@pytest.fixture(scope="session")
def sample_evaluator(sample_vectors):
    return Evaluator(read_corpus(sample.TRAIN).conversations, sample_vectors, sample_vectors)


@pytest.fixture(scope="session")
def answer_sample():
    """Makes a system's replies to the sample's test chats from a function of each exchange."""
    exchanges = [pair.exchange for pair in pairs_of(read_corpus(sample.TEST).conversations)]
    return lambda answer: [Reply(*exchange, answer(exchange)) for exchange in exchanges]


@pytest.fixture
def run_command(monkeypatch, capsys):
    """Runs `wellspoken` and gives its exit status, standard output and standard error."""
    from wellspoken.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["wellspoken", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "200")
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run
