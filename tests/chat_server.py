"""A stand-in for an OpenAI-compatible server, on this machine."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatServer(ThreadingHTTPServer):
    """`answer(request)` gives a text, a message, bytes for the whole body, or an error's status.

    A status may come in a tuple with the error's words.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models, self.requests, self.keys = ["only-model"], [], set()
        self.headers = []  # Of every request, for models too.
        self.answer = lambda request: request["messages"][-1]["content"].upper()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        answer = self.server.answer(request)
        if isinstance(answer, int | tuple):
            status, words = answer if isinstance(answer, tuple) else (answer, "not now")
            self._send(status, {"error": {"message": words}})
        elif isinstance(answer, bytes):
            self._send(200, answer)
        elif request.get("stream"):
            deltas = [answer] if isinstance(answer, dict) else [{"content": c} for c in answer]
            parts = (json.dumps({"choices": [{"delta": delta}]}) for delta in deltas)
            self._send(200, "".join(f"data: {part}\n\n" for part in (*parts, "[DONE]")).encode())
        else:
            message = answer if isinstance(answer, dict) else {"content": answer}
            self._send(200, {"choices": [{"message": message, "finish_reason": "stop"}]})

    def _send(self, status, body):
        self.server.headers.append(self.headers)
        with suppress(ConnectionError):  # The client may have given up.
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
