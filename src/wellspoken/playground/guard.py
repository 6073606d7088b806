"""What keeps a page to its own server, and other sites and stale tabs away from that server."""

from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wellspoken.playground.page import refusal

_MOST_BYTES = 8_000_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # Tomorrow the port may serve something else.
}


@dataclass
class Guard:
    """`hosts` are the names under which the server may be reached; None allows any."""

    app: ASGIApp
    identity: str
    hosts: Collection[str] | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refused = self._refusal(scope["method"], Headers(scope=scope))
        await (refused or self.app)(scope, receive, send_with_headers)

    def _refusal(self, method: str, headers: Headers) -> Response | None:
        # Another site could point a name of its own at this machine, and then read the page.
        if self.hosts is not None and _without_port(headers.get("host", "")) not in self.hosts:
            return refusal("Open the address that wellspoken printed, or give it --host.", 403)
        if method in ("GET", "HEAD"):
            return None
        # A browser lets no other site send JSON here unless we agree, which we never do.
        if headers.get("content-type", "").partition(";")[0] != "application/json":
            return refusal("Send JSON.", 415)
        if headers.get("wellspoken-page") != self.identity:
            return refusal("This address now serves something else. Reload the page.", 409)
        length = headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _MOST_BYTES:
            return refusal("That is too much text to send. Start afresh with less.", 413)
        return None


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].lower()
