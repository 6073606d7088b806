"""The flags of the commands that score replies."""

from typing import Annotated

import typer

from wellspoken.cli.flags import flag, with_flags

_VECTORS = "For relatedness: a sentence-transformer or a GloVe file. [default: all-MiniLM-L6-v2]"
_FLAGS = (
    flag("vectors", "NAME", _VECTORS),
    flag("similarity_model", "NAME", "The same, for similarity. [default: all-MiniLM-L12-v2]"),
    flag("fluency_model", "NAME", "Add perplexity under this model, such as gpt2."),
    flag("persona", "DIR", "Add how often this persona model knows the replier."),
    flag("persona_label", "NAME", "Which of its personas. [default: the replies' speaker]"),
)

_JUDGE_FLAGS = (
    flag("judge_model", "NAME|URL", "A chat model as the judge. A URL is sent the conversations."),
    flag("criteria", "TEXT|FILE", "What --judge-model should look for."),
)

with_scoring = with_flags("scoring", _FLAGS, dict)
with_judge = with_flags("judge", _JUDGE_FLAGS, dict)

VectorsOption = Annotated[str | None, typer.Option(metavar="NAME", help=_VECTORS)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object, not tables.")]
TrainOption = Annotated[
    str | None,
    typer.Option(
        metavar="DATA",
        help="The training data or a run, for the judge and the word counts. A run has its own.",
    ),
]
