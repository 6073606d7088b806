"""A response that tells of work as it goes, and ends the work when the visitor leaves."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import anyio
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

Emit = Callable[[Mapping[str, Any]], Awaitable[None]]


class EventStream(Response):
    """One JSON object a line.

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
