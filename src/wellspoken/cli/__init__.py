"""The `wellspoken` command. Commands import their work when called, so `--help` is instant."""

import sys
from io import TextIOWrapper

import click

from wellspoken.cli import data, persona, replying, scoring, training
from wellspoken.cli.command import Group
from wellspoken.cli.process import drop_unwritten_output, share_cores, terminating_as_ctrl_c
from wellspoken.errors import InputError, TrainingStopped
from wellspoken.terminal import note, printable

_COMMANDS = [
    *(training.demo, data.inspect, data.convert, data.split, training.train, replying.chat),
    *(replying.generate, scoring.compare, scoring.evaluate, scoring.score, replying.playground),
    *(scoring.votes, replying.serve, scoring.feedback, training.update, training.export),
    persona.persona,
]


@click.group("wellspoken", Group, commands=_COMMANDS, context_settings={"max_content_width": 100})
@click.version_option(package_name="wellspoken", message="%(prog)s %(version)s")
def app() -> None:
    """Train chat models to give specific, on-topic replies, and see whether it worked."""
    from importlib.metadata import entry_points

    for plugin in entry_points(group="wellspoken.plugins"):
        plugin.load()


def main() -> None:
    share_cores()
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(_run())


def _run() -> int:
    """The exit code. Click's own `main` would report Ctrl-C as a failure like any other."""
    try:
        with terminating_as_ctrl_c():
            try:
                with app.make_context("wellspoken", sys.argv[1:]) as context:
                    app.invoke(context)
            finally:
                sys.stdout.flush()  # At exit, it would be too late to explain a failure.
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except KeyboardInterrupt:
        note("Interrupted.")
        return 130
    except (InputError, TrainingStopped) as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if error.errno is None:
            raise
        drop_unwritten_output()
        if isinstance(error, BrokenPipeError):
            return 1
        return _fail(": ".join(map(str, filter(None, [error.filename, error.strerror]))) + ".", 2)
    return 0


def _fail(message: str, code: int) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return code
