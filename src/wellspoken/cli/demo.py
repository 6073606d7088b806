"""`wellspoken demo`."""

import shlex
import sys
from pathlib import Path
from shutil import which
from typing import Annotated

import typer

from wellspoken.cli.app import app
from wellspoken.cli.process import tune_for_models
from wellspoken.terminal import note

_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SHOWN = 5


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the run.")] = Path(
        "runs/demo"
    ),
    model: Annotated[str, typer.Option(metavar="M", help="The model to fine-tune.")] = _MODEL,
) -> None:
    """Fine-tune a small model on a bundled sample, and show its replies before and after."""
    from wellspoken import sample
    from wellspoken.cli.comparison_tables import comparison_table
    from wellspoken.cli.tables import literal, show
    from wellspoken.comparison.compare import findings_of
    from wellspoken.generation.decoding_options import Decoding
    from wellspoken.training.train import train

    tune_for_models()
    note("The sample is a garden shop's chats. It is model-written, and so are its references.")
    # Resuming lets the demo be run twice, or after an interruption.
    train(sample.TRAIN, model, out, resume=True)
    report, briefly = out / "report.html", Decoding(max_new_tokens=60)
    findings = findings_of([model, out], sample.TEST, report=report, decoding=briefly)
    before, after = (scored.replies for scored in findings.systems.values())

    openers = [pair for pair in zip(before, after, strict=True) if len(pair[0].context) == 1]
    for old, new in openers[:_SHOWN]:
        show(
            literal(f"Customer: {old.context[-1]}", "bold"),
            literal(f"  Before: {' '.join(old.reply.split())}"),
            literal(f"  After:  {' '.join(new.reply.split())}\n"),
        )
    show(comparison_table(findings))
    program = ["wellspoken"] if which("wellspoken") else [sys.executable, "-m", "wellspoken"]
    print(f"\nChat with the result: {shlex.join([*program, 'chat', str(out)])}")
    print(f"Read the report: {report}")
