"""The flags that say which prompts are asked, and how a model or a server is opened."""

from typing import Annotated, Any

import typer

from wellspoken.cli.flags import flag, with_flags

SYSTEM_HELP = "System text for every conversation, or a file that holds it."

SystemOption = Annotated[str | None, typer.Option(metavar="TEXT|FILE", help=SYSTEM_HELP)]
CharacterOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who of a cast replies. [default: the first]")
]

_PROMPT_FLAGS = (
    flag("limit", "N", "Use the first N prompts only.", int | None),
    flag("sample", "N", "Use one prompt from each of N conversations.", int | None),
    flag("system", "TEXT|FILE", SYSTEM_HELP),
)
_SERVER_FLAGS = (
    flag(
        "model", "NAME", "With a URL: the server's model. [default: $OPENAI_MODEL, or its only one]"
    ),
    flag(
        "api_key",
        "[URL=]KEY",
        "A server's key. With several, repeat it as URL=KEY.",
        list[str] | None,
    ),
    flag(
        "timeout",
        "SECONDS",
        "With a URL: how long to wait for a reply. [default: 120]",
        float | None,
    ),
    flag("precision", "NAME", "With a local model: float32 (default), bfloat16, float16 or auto."),
)


def _server_options(**given: Any) -> Any:
    from wellspoken.generation.systems.base import SystemOptions
    from wellspoken.generation.systems.credentials import parse_keys

    return SystemOptions(api_key=parse_keys(given.pop("api_key", []), "--api-key"), **given)


with_prompt_options = with_flags("prompts", _PROMPT_FLAGS, dict)
with_server_options = with_flags("server", _SERVER_FLAGS, _server_options)
