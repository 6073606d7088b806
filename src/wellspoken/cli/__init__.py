"""The `wellspoken` command. Commands import their work when called, so `--help` is instant."""

import sys
from io import TextIOWrapper

from wellspoken.cli.app import app
from wellspoken.cli.process import drop_unwritten_output, share_cores, terminating_as_ctrl_c
from wellspoken.errors import InputError, TrainingStopped
from wellspoken.terminal import note, printable

_INTERRUPTED = 130  # Typer's exit code for Ctrl-C.


def main() -> None:
    share_cores()
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with terminating_as_ctrl_c():
            try:
                app(prog_name="wellspoken")
            finally:
                sys.stdout.flush()  # At exit, it would be too late to explain a failure.
    except (InputError, TrainingStopped) as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if error.errno is None:
            raise
        drop_unwritten_output()
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(": ".join(map(str, filter(None, [error.filename, error.strerror]))) + ".", 2)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            note("Interrupted.")
        raise


def _fail(message: str, code: int) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(code)
