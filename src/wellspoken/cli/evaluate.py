"""`wellspoken evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import with_read_options

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions

VectorsOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="For relatedness: a sentence-transformer or a GloVe text file. "
        "[default: all-MiniLM-L6-v2]",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object, not tables.")]


@app.command()
@with_read_options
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
    train: Annotated[
        str | None,
        typer.Option(
            metavar="DATA",
            help="The training data, for word statistics and seen pairs. A run has its own.",
        ),
    ] = None,
    vectors: VectorsOption = None,
    similarity_model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For similarity to the reference; as --vectors. [default: all-MiniLM-L12-v2]",
        ),
    ] = None,
    fluency_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Add perplexity under this model, such as gpt2."),
    ] = None,
    persona: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Add how often this persona model knows the replier."),
    ] = None,
    persona_label: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Which of its personas. [default: the replies' speaker]"),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Score only the first N replies.")
    ] = None,
    as_json: JsonOption = False,
    *,
    read_options: "ReadOptions",
) -> None:
    """Score replies beside the human ones, on all pairs and on those not seen in training."""
    from wellspoken import evaluation
    from wellspoken.attributes import DEFAULT_VECTORS
    from wellspoken.cli.tables import scores_table, show

    scores = evaluation.evaluate(
        source,
        data,
        train=train,
        vectors=vectors or DEFAULT_VECTORS,
        similarity_model=similarity_model or evaluation.DEFAULT_SIMILARITY_MODEL,
        fluency_model=fluency_model,
        persona=persona,
        persona_label=persona_label,
        limit=limit,
        read_options=read_options,
    )
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        show(scores_table({source: scores}))
