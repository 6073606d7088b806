"""Data sets by name, through the real `datasets` library and a local stand-in for the Hub."""

import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import pytest

COMMIT = "a" * 40
FILES = {
    f"{split}.jsonl": json.dumps({"prompt": "Which split?", "completion": split}).encode() + b"\n"
    for split in ("train", "dev")
}
TREE = [
    {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
    for name, content in FILES.items()
]
INFO = {"id": "cafe/chats", "sha": COMMIT, "siblings": [{"rfilename": name} for name in FILES]}


class Hub(BaseHTTPRequestHandler):
    def answer(self):
        path = urlsplit(self.path).path
        name = path.rpartition("/")[2]
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "/cafe/chats" not in path:
            return 404, b"{}", "RepoNotFound"
        if "/resolve/" in path and name in FILES:
            return 200, FILES[name], None
        if path.endswith((f"/tree/{COMMIT}", f"/paths-info/{COMMIT}")):
            return 200, json.dumps(TREE).encode(), None
        if path.endswith(("/cafe/chats", f"/revision/{COMMIT}")):
            return 200, json.dumps(INFO).encode(), None
        return 404, b"{}", "EntryNotFound"

    def do_GET(self):
        status, body, error = self.answer()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET


@pytest.fixture
def convert(serve, tmp_path):
    address = serve(Hub)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HF_", "TRANSFORMERS_")) and not name.lower().endswith("_proxy")
    }
    # As the proxy too, the stand-in gets whatever `datasets` would ask of any other host.
    settings = dict.fromkeys(("HF_ENDPOINT", "http_proxy", "https_proxy"), address) | {
        "HF_HOME": str(tmp_path / "home"),
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    return lambda *arguments: subprocess.run(
        [sys.executable, "-m", "wellspoken", "convert", *arguments],
        env=inherited | settings,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )


def test_a_split_of_a_data_set_is_read(convert):
    result = convert("cafe/chats", "--split", "validation")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["messages"][1]["content"] == "dev"


def test_an_unknown_data_set_is_a_clear_error(convert):
    result = convert("cafe/other")
    assert result.returncode == 2
    assert "did not load as a Hugging Face data set" in result.stderr
