"""`wellspoken export`."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from wellspoken.cli.app import app
from wellspoken.cli.flags import flag, with_flags
from wellspoken.terminal import printable

_FLAGS = (
    flag("quantize", "TYPE", "With gguf: f16, q8_0, q4_k_m and others. [default: as stored]"),
    flag("precision", "NAME", "With hf: float32, bfloat16 or float16. [default: as stored]"),
)


@app.command()
@with_flags("options", _FLAGS, dict)
def export(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run, a model or an adapter.")],
    to: Annotated[str, typer.Option(metavar="FORM", help="hf, adapter, or gguf with a Modelfile.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="[default: RUN-FORM]")
    ] = None,
    *,
    options: dict[str, Any],
) -> None:
    """Write a model for transformers or vLLM, for peft, or for llama.cpp and Ollama."""
    from wellspoken.runs.exports.export import export

    print(printable(str(export(run, cast(Any, to), out, **options))))
