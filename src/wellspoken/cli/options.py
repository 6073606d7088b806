"""The flags that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from wellspoken.cli.command import Flags
from wellspoken.errors import InputError

POSITIVE = click.IntRange(min=1)
SYSTEM_HELP = "System text for every conversation, or a file that holds it."
TRAIN_HELP = "The training data or a run, for the judge and the word counts. A run has its own."
VECTORS_HELP = "For relatedness: a sentence-transformer or GloVe file. [default: all-MiniLM-L6-v2]"

READING = Flags("Reading", source="wellspoken:ReadOptions", argument="read_options")
DECODING = Flags("Decoding", source="wellspoken:Decoding", argument="decoding")
SERVER = Flags("Servers and local models", source="wellspoken:ServerOptions", argument="server")
PROMPTS = Flags(
    "Prompts",
    [
        click.Option(["--limit"], metavar="N", type=int, help="Use the first N prompts only."),
        click.Option(
            ["--sample"], metavar="N", type=int, help="Use one from each of N conversations."
        ),
        click.Option(["--system"], metavar="TEXT|FILE", help=SYSTEM_HELP),
    ],
)
SCORING = Flags(
    "Scoring",
    [
        click.Option(["--vectors"], metavar="NAME", help=VECTORS_HELP),
        click.Option(
            ["--similarity-model"],
            metavar="NAME",
            help="The same, for similarity. [default: all-MiniLM-L12-v2]",
        ),
        click.Option(["--fluency-model"], metavar="NAME", help="Add perplexity under this model."),
        click.Option(
            ["--persona"], metavar="DIR", help="Add how often this model knows the replier."
        ),
        click.Option(
            ["--persona-label"],
            metavar="NAME",
            help="Which of its personas. [default: the replies' speaker]",
        ),
    ],
)
JUDGE = Flags(
    "The judge",
    [
        click.Option(
            ["--judge-model"],
            metavar="NAME|URL",
            help="A chat model as the judge. A URL is sent the conversations.",
        ),
        click.Option(
            ["--criteria"], metavar="TEXT|FILE", help="What --judge-model should look for."
        ),
    ],
)

data_argument = click.argument("data", help="A file, a folder, a zip or a data set's name.")
config_option = click.option("--config", metavar="RECIPE", help="A TOML recipe. Flags override it.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
output_option = click.option(
    "--output", "-o", metavar="FILE", type=Path, help="Write here, not to standard output."
)
swaps_option = click.option("--swaps", metavar="FILE", help="List what redaction swapped, as CSV.")
system_option = click.option("--system", metavar="TEXT|FILE", help=SYSTEM_HELP)
train_option = click.option("--train", metavar="DATA|RUN", help=TRAIN_HELP)
vectors_option = click.option("--vectors", metavar="NAME", help=VECTORS_HELP)


def assignments(texts: Sequence[str]) -> dict[str, Any]:
    """Each `KEY=VALUE` of `--set` is TOML, but a bare word needs no quotation marks."""
    import tomli_w

    from wellspoken.recipe_files import merge_settings, parse_setting

    def parse(text: str) -> dict[str, Any]:
        key, _, value = (part.strip() for part in text.partition("="))
        try:
            return parse_setting(text)
        except InputError:
            if not value or value[0] in "[{\"'":
                raise
            return parse_setting(key + tomli_w.dumps({"_": value}).removeprefix("_"))

    return merge_settings(*map(parse, texts))
