"""The `wellspoken` command. Commands import their work when called, so `--help` is instant."""

import sys
from io import TextIOWrapper

from wellspoken.cli import (  # noqa: F401
    compare,
    convert,
    demo,
    evaluate,
    export,
    generate,
    inspect,
    persona,
    playground,
    score,
    split,
    train,
)
from wellspoken.cli.app import app
from wellspoken.cli.process import share_cores
from wellspoken.errors import InputError, TrainingStopped
from wellspoken.terminal import printable


def main() -> None:
    share_cores()
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="wellspoken")
    except (InputError, TrainingStopped) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
