"""One page: a template, the requests that its script makes, and the answers that they get."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import anyio
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from wellspoken.errors import InputError

_TEMPLATES = Environment(
    loader=PackageLoader("wellspoken.playground"), autoescape=True, undefined=StrictUndefined
)
Emit = Callable[[Mapping[str, Any]], Awaitable[None]]


@dataclass(frozen=True)
class Page:
    """Each request names the `identity` of the page that made it, which shows up a stale tab."""

    template: str
    identity: str
    values: Mapping[str, Any]
    actions: Mapping[str, Callable[[Request], Awaitable[Response]]]

    def app(self) -> Starlette:
        html = _TEMPLATES.get_template(self.template).render(self.values, identity=self.identity)
        return Starlette(
            routes=[
                Route("/", lambda _: HTMLResponse(html.encode(errors="replace"))),
                *(Route(f"/{name}", act, methods=["POST"]) for name, act in self.actions.items()),
                Mount("/static", StaticFiles(packages=[("wellspoken.playground", "static")])),
            ],
            exception_handlers={
                InputError: lambda _, error: refusal(str(error)),
                ValidationError: lambda *_: refusal("The request cannot be read. Reload the page."),
                ClientDisconnect: lambda *_: refusal("The request broke off."),
            },
        )


def refusal(message: str, status: int = 400) -> Response:
    return JSONResponse({"error": message}, status)


class EventStream(Response):
    """Tells of work as it goes, in one JSON object a line, and ends it when the visitor leaves.

    Starlette's own streaming may notice a visitor's leaving only at its next write, and a reply
    that waits for its turn writes nothing.
    """

    def __init__(self, work: Callable[[Emit], Awaitable[None]]) -> None:
        super().__init__()
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def emit(event: Mapping[str, Any]) -> None:
            line = f"{json.dumps(event)}\n".encode()
            await send({"type": "http.response.body", "body": line, "more_body": True})

        async def cancel_on_leaving(work: anyio.CancelScope) -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            work.cancel()

        headers = [(b"content-type", b"application/x-ndjson")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(cancel_on_leaving, tasks.cancel_scope)
            await self._work(emit)
            tasks.cancel_scope.cancel()
        await send({"type": "http.response.body", "body": b""})
