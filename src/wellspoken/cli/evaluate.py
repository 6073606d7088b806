"""`wellspoken evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.decoding_options import with_decoding
from wellspoken.cli.process import tune_for_models
from wellspoken.cli.prompt_options import (
    with_prompt_options,
    with_server_options,
)
from wellspoken.cli.scoring_options import JsonOption, TrainOption, with_scoring
from wellspoken.generation.options import Decoding

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions
    from wellspoken.generation.systems import ServerOptions


@app.command()
@with_read_options
@with_server_options
@with_decoding
@with_scoring
@with_prompt_options
def evaluate(
    source: Annotated[
        str,
        typer.Argument(
            metavar="REPLIES|RUN",
            help="A replies file from any system, or a run, a model or a URL.",
        ),
    ],
    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="With a run: the conversations to reply to."),
    ] = None,
    train: TrainOption = None,
    as_json: JsonOption = False,
    *,
    scoring: dict[str, Any],
    decoding: Decoding,
    prompts: dict[str, Any],
    server: "ServerOptions",
    read_options: "ReadOptions",
) -> None:
    """Score replies beside the human ones, on all pairs and on those not seen in training."""
    from wellspoken.cli.tables import scores_table, show
    from wellspoken.comparison.evaluate import evaluate

    tune_for_models()
    how: dict[str, Any] = {
        "train": train,
        "decoding": decoding,
        "server": server,
        "read_options": read_options,
    }
    scores = evaluate(source, data, **scoring | prompts | how)
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        show(scores_table({source: scores}))
