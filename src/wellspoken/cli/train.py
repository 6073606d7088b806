"""`wellspoken train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellspoken.cli.app import app
from wellspoken.cli.data_options import SwapsOption, with_read_options
from wellspoken.cli.estimate_table import estimate_lines
from wellspoken.cli.flags import flag, with_flags
from wellspoken.cli.process import tune_for_models
from wellspoken.cli.prompt_options import SYSTEM_HELP
from wellspoken.errors import InputError

if TYPE_CHECKING:
    from wellspoken.data import ReadOptions

_RECIPE_FLAGS = (
    flag("model", "M", "transformer, hred, or a Hugging Face name or folder."),
    flag("objective", "NAME", "ranked (default), mle, wellspoken or another of docs/training."),
    flag("system", "TEXT|FILE", SYSTEM_HELP),
    flag("strength", "X", "With --objective wellspoken: how far to steer.", float | None),
    flag("epochs", "N", "Passes over the data. [default: 3; from scratch, 10]", float | None),
    flag("max_steps", "N", "Updates in all, instead of epochs.", int | None),
    flag("batch_size", "N", "Examples in a forward pass. [default: from the data]", int | None),
    flag("accumulation", "N", "Forward passes in an update.", int | None),
    flag("learning_rate", "X", "The peak rate. [default: from the model]", float | None),
    flag("max_length", "N", "The most tokens in an example.", int | None),
    flag("save_steps", "N", "Validate and save every N updates.", int | None),
    flag("patience", "N", "Stop after N validations without a gain.", int | None),
    flag("seed", "N", "The seed for weights, order and hold-out.", int | None),
    flag("lora", None, "Train low-rank adapters, merged at the end.", bool),
    flag("lora_rank", "N", "The adapters' rank, with --lora. [default: 16]", int | None),
    flag("quantize", "4bit", "With --lora: hold the frozen weights in 4 bits."),
    flag(
        "gradient_checkpointing", None, "Trade time for memory. [default: if LoRA needs it]", bool
    ),
    flag("precision", "NAME", "auto (default), float32, bfloat16, or float16 for an older GPU."),
    flag("vectors", "NAME", "A sentence-transformer or a GloVe text file."),
    flag("persona", "DIR", "A persona model, to train and check for staying in character."),
    flag("persona_label", "NAME", "Which of its personas. [default: the replies' speaker]"),
    flag("report_to", "NAME", "A logger, such as tensorboard or wandb.", list[str] | None),
    flag(
        "set",
        "KEY=VALUE",
        "A recipe's key or an objective's setting: weight_decay=0.",
        list[str] | None,
    ),
)


@app.command()
@with_read_options
@with_flags("options", _RECIPE_FLAGS, dict)
def train(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A file, a folder or a data set's name.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="A new folder for the run. [required]")
    ] = None,
    valid: Annotated[
        str | None, typer.Option(metavar="DATA", help="Validation data. [default: 5% held out]")
    ] = None,
    preferences: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Chosen and rejected replies, as from `votes --pairs`."),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="RECIPE", help="A TOML recipe. Flags override it.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in RUN.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Estimate time and memory from a few steps, and stop.")
    ] = False,
    swaps: SwapsOption = None,
    *,
    options: dict[str, Any],
    read_options: "ReadOptions",
) -> None:
    """Train a chat model on conversations."""
    if not (out or dry_run):
        raise InputError("Name a new folder for the run with --out.")
    from wellspoken.recipe_files import merge_settings, parse_setting
    from wellspoken.training import pipeline as training
    from wellspoken.training.recipes import with_assignments

    assigned = merge_settings(*map(parse_setting, options.pop("set", [])))
    if settings := {key: options.pop(key) for key in ("strength",) if key in options}:
        options["settings"] = settings
    options = with_assignments(config, options, assigned)
    tune_for_models()
    options |= {"valid": valid, "preferences": preferences, "config": config, "swaps": swaps}
    if dry_run:
        estimate = training.dry_run(data, read_options=read_options, **options)
        print("\n".join(estimate_lines(estimate)))
    elif out:
        training.train(data, out=out, resume=resume, read_options=read_options, **options)
