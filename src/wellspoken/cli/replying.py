"""`chat`, `generate`, `playground` and `serve`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import wellspoken
from wellspoken.cli.command import command
from wellspoken.cli.options import (
    DECODING,
    POSITIVE,
    PROMPTS,
    READING,
    SERVER,
    output_option,
    system_option,
    train_option,
    vectors_option,
)
from wellspoken.cli.process import tune_for_models

_run = click.argument("run", help="A run folder, a model's name or folder, or a server's URL.")
_character = click.option(
    "--character", metavar="NAME", help="Who of a cast replies. [default: the first]"
)


@command(DECODING, SERVER)
@_run
@system_option
@_character
def chat(**options: Any) -> None:
    """Talk to a model in the terminal."""
    tune_for_models()
    wellspoken.chat(**options)


@command(PROMPTS, DECODING, SERVER, READING)
@_run
@click.argument("data", help="The conversations to reply to.")
@output_option
def generate(**options: Any) -> None:
    """Write the model's reply beside each human one, as JSON Lines.

    Decoding is greedy by default.
    """
    from wellspoken.generation.replies_file import write_replies

    tune_for_models()
    replies = wellspoken.generate(**options)
    if "output" not in options:
        write_replies(replies, None)


@command(
    DECODING,
    SERVER,
    READING,
    headings={"Options": [], "Judging and rating": ["judge", "rate", "data", "sample", "limit"]},
)
@click.argument("runs", nargs=-1, metavar="[RUN]...", help="Runs, models or servers' URLs.")
@click.option("--persona", metavar="DIR", help="Say whom each reply sounds like, and why.")
@click.option("--judge", metavar="FILE", help="Judge two runs blind, with the votes in this file.")
@click.option("--rate", metavar="FILE", help="Rate one run's drafts, with the marks in this file.")
@click.option("--data", metavar="DATA", help="With --judge or --rate: the prompts.")
@click.option("--sample", metavar="N", type=POSITIVE, help="How many to read. [default: 100]")
@click.option("--limit", metavar="N", type=POSITIVE, help="Sample from the first N prompts.")
@system_option
@_character
@train_option
@vectors_option
@click.option("--host", metavar="HOST", help="Who can reach the page. [default: 127.0.0.1]")
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(1, 65535),
    help="By default the first free from 7860.",
)
def playground(runs: Sequence[str] = (), **options: Any) -> None:
    """Chat with models side by side, or have people judge or rate them."""
    from wellspoken.generation.systems import kind_of
    from wellspoken.generation.systems.model import ChatModel

    has_replies = any(Path(options[key]).exists() for key in ("judge", "rate") if key in options)
    if not has_replies and ChatModel in map(kind_of, runs):
        tune_for_models()
    wellspoken.open_playground(runs, **options)


@command(DECODING, SERVER)
@click.argument("run", help="A run folder, or a model's name or folder.")
@click.option("--host", metavar="HOST", help="Who can reach it. [default: 127.0.0.1]")
@click.option(
    "--port", metavar="N", type=click.IntRange(0, 65535), help="0 takes a free one. [default: 8000]"
)
@click.option("--key", metavar="KEY", help="What clients send. [default: $WELLSPOKEN_SERVE_KEY]")
@click.option("--backend", metavar="URL", help="Draft with llama.cpp's or vLLM's server.")
@click.option("--handover", metavar="TEXT|FILE", help="The answer when a draft is declined.")
@click.option("--feedback", metavar="FILE", help="Keep it here. [default: RUN/feedback.sqlite]")
@_character
@click.option("--queue", metavar="N", type=POSITIVE, help="The most open requests. [default: 64]")
def serve(**options: Any) -> None:
    """Answer a help desk by OpenAI's API, and keep what its agents send."""
    tune_for_models()
    wellspoken.serve(**options)
