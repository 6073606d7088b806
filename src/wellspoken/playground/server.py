"""Serving a page on a port."""

import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from wellspoken.errors import InputError
from wellspoken.playground.guard import Guard
from wellspoken.playground.page import Page
from wellspoken.terminal import note

_USUAL_PORTS = range(7860, 7960)


class PageServer(uvicorn.Server):
    """Takes its port at once, so `address` can be opened as soon as it is known."""

    def __init__(self, page: Page, host: str, port: int | None) -> None:
        self._listener = _listen(host, port)
        bound, number, *_ = self._listener.getsockname()
        self.is_private = ip_address(bound).is_loopback
        name = "localhost" if ip_address(bound).is_unspecified else host
        self.address = f"http://[{name}]:{number}/" if ":" in name else f"http://{name}:{number}/"
        hosts = {host.lower(), "localhost", "127.0.0.1", "::1"} if self.is_private else None
        super().__init__(
            uvicorn.Config(
                Guard(page.app(), page.identity, hosts),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
            )
        )

    def serve_until_stopped(self) -> None:
        self.run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # To a reply under way this is a visitor who left, so it stops and is not waited for.
        for connection in list(self.server_state.connections):
            connection.transport.close()
        await super().shutdown(sockets)


def serve(page: Page, host: str, port: int | None) -> None:
    """Print the address, and serve until interrupted."""
    server = PageServer(page, host, port)
    if not server.is_private:
        note("There is no password: anyone who can reach this address can use the page.")
    note("Open this address; Ctrl-C stops the server.")
    with suppress(KeyboardInterrupt):
        print(server.address, flush=True)
        server.serve_until_stopped()


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for number in _USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server((host, number), family=family)
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
    place = f"{host}:{port}" if port else host
    raise InputError(f"Cannot serve on {place}: {cause}. Choose another --port or --host.")
