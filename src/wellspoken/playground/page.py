"""One page: a template, and the requests that its script makes."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from wellspoken.errors import InputError

_TEMPLATES = Environment(
    loader=PackageLoader("wellspoken.playground"), autoescape=True, undefined=StrictUndefined
)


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
