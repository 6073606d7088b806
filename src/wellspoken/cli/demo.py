"""`demo`: train on the bundled sample, and show replies from before and after."""

import shlex
import sys
from pathlib import Path
from shutil import which
from typing import Any

from wellspoken import sample
from wellspoken.cli.tables import comparison_table, literal, show
from wellspoken.comparison.compare import findings_of
from wellspoken.generation.options import Decoding
from wellspoken.generation.systems.model import ChatModel
from wellspoken.keywords import accepts_fields
from wellspoken.runs.folder import RunFolder
from wellspoken.terminal import note, printable
from wellspoken.training.pipeline import train
from wellspoken.training.selection import PLAIN, stored_selection

_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_RECIPE: dict[str, Any] = {"epochs": 1, "keep_plain": True}
_SHOWN = 5


@accepts_fields
def demo(out: str | Path = "runs/demo", model: str = _MODEL) -> Path:
    """Train `model`, print how it compares with plain fine-tuning, and return the run, `out`."""
    note("The sample is a garden shop's chats. It is model-written, and so are its references.")
    out = Path(out)
    # Resuming lets the demo be run twice, or after an interruption.
    run = RunFolder(out)
    recipe = {"config": run.recipe} if run.stored_recipe() else _RECIPE
    train(sample.TRAIN, model, out, resume=True, **recipe)
    # Where the run kept its plain model, there is only the untuned one to compare it with.
    selected = stored_selection(run)
    shows_plain = run.plain.exists() and selected is not None and selected["kept"] != PLAIN
    baseline = run.plain if shows_plain else model
    report, briefly = out / "report.html", Decoding(max_new_tokens=60)
    findings = findings_of([baseline, out], sample.TEST, report=report, decoding=briefly)
    pairs = zip(*(scored.replies for scored in findings.systems.values()), strict=True)
    openers = [pair for pair in pairs if len(pair[0].context) == 1][:_SHOWN]
    untuned = ChatModel(model).complete([new.query.prompt for _, new in openers], briefly)
    for before, (plain, after) in zip(untuned, openers, strict=True):
        texts = {"Before:": before.text, "Plain:": plain.reply, "After:": after.reply}
        if not shows_plain:
            del texts["Plain:"]
        lines = (f"  {label:7} {' '.join(text.split())}" for label, text in texts.items())
        show(literal(f"Customer: {after.context[-1]}", "bold"), *map(literal, lines), literal(""))
    show(comparison_table(findings))
    program = ["wellspoken"] if which("wellspoken") else [sys.executable, "-m", "wellspoken"]
    print(printable(f"\nChat with the result: {shlex.join([*program, 'chat', str(out)])}"))
    print(printable(f"Read the report: {report}"))
    return out
