import json
import threading
from functools import partial
from http.server import ThreadingHTTPServer

import pytest

from wellspoken.data import ReadOptions, read_corpus
from wellspoken.errors import InputError


@pytest.fixture
def write(tmp_path):
    """Write text, bytes, or a list of values as JSON Lines, and return the path."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(value) + "\n" for value in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    def read(name, content, split="train", **options):
        return read_corpus(write(name, content), ReadOptions(**options), split)

    return read


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def refusal(name, content, **options):
        with pytest.raises(InputError) as caught:
            read(name, content, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def script():
    """A corpus as lists of `role: text`, with the speaker's name in brackets if there is one."""

    def line(turn):
        return f"{turn.role}{f' ({turn.name})' if turn.name else ''}: {turn.content}"

    return lambda corpus: [[line(turn) for turn in chat.turns] for chat in corpus.conversations]


@pytest.fixture
def serve():
    """Start a server on this machine with the given handler, and return its address."""
    servers = []

    def serve(handler, **arguments):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, **arguments))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()
