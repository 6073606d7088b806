"""Serving a page that talks to nothing but its own server."""

import signal
from html import escape
from importlib.resources import files
from typing import Any

import gradio as gr
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware

from wellspoken.errors import InputError
from wellspoken.terminal import note

# Gradio's page names outside hosts for scripts and fonts. It works without them.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")

_TEMPLATES = Environment(
    loader=PackageLoader("wellspoken.playground", "."), autoescape=True, undefined=StrictUndefined
)

# Users' text reaches the page only through these macros, and never through Markdown.
parts: Any = _TEMPLATES.get_template("parts.html").module


def new_page(title: str) -> gr.Blocks:
    return gr.Blocks(title=title, analytics_enabled=False)


def refusal(error: InputError) -> gr.Error:
    return gr.Error(escape(str(error)), title="Not yet", print_exception=False)


def serve(page: gr.Blocks, host: str, port: int | None) -> None:
    """Print the address, and serve until interrupted."""
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    try:
        _, address, _ = page.launch(
            server_name=host,
            server_port=port,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            prevent_thread_lock=True,
            quiet=True,
            footer_links=[],
            theme=theme.set(block_info_text_color="*neutral_600"),
            css=files("wellspoken.playground").joinpath("parts.css").read_text(encoding="utf-8"),
            app_kwargs={"middleware": [Middleware(_with_policy)]},
        )
    except OSError as error:
        place = f"{host}:{port}" if port else host
        raise InputError(f"Cannot serve on {place}. Choose another --port or --host.") from error
    if host not in _LOOPBACK:
        note("There is no password: anyone who can reach this address can use the page.")
    note("Open this address; Ctrl-C stops the server.")
    print(address, flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    page.block_thread()


def _with_policy(app: Any) -> Any:
    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", _POLICY)
            await send(message)

        await app(scope, receive, send_with_policy)

    return guarded
