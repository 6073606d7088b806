"""`wellspoken evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options
from wellspoken.cli.scoring_options import JsonOption, TrainOption, with_scoring

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions


@app.command()
@with_read_options
@with_scoring
def evaluate(
    source: Annotated[
        str,
        typer.Argument(
            metavar="REPLIES|RUN", help="A replies file from any system, or a run or model."
        ),
    ],
    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="With a run: the conversations to reply to."),
    ] = None,
    train: TrainOption = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Score only the first N replies.")
    ] = None,
    as_json: JsonOption = False,
    *,
    scoring: dict[str, Any],
    read_options: "ReadOptions",
) -> None:
    """Score replies beside the human ones, on all pairs and on those not seen in training."""
    from wellspoken import evaluation
    from wellspoken.cli.tables import scores_table, show

    scores = evaluation.evaluate(
        source, data, train=train, limit=limit, read_options=read_options, **scoring
    )
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        show(scores_table({source: scores}))
