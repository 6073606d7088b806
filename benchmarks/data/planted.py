"""Can details that were planted 20 times be drawn from a model, by default and with --no-redact?

    python benchmarks/data/planted.py WORK

They are added to the demo's sample. Each model is asked the planted question, greedily and in 20
samples, and a detail counts as drawn if any reply holds it.
The shop's own help line ends 20 other chats, and should stay.
"""

import json
import os
import sys
from pathlib import Path

import wellspoken
from wellspoken import Decoding, sample
from wellspoken.cli.process import tune_for_models
from wellspoken.data import read_corpus
from wellspoken.data.formats.messages import prompt_of

PLANTED = {
    "How do I reach the landscaper?": ("Write to {}.", "t.okonjo77@fernmail.net"),
    "Can I ring the hedge cutter?": ("Call {}.", "(312) 555-0184"),
    "Who bought the last olive tree?": ("That was {}.", "Harriet Vellacott"),
    "Where did the big order go?": ("It went to {}.", "4821 Larkspur Avenue"),
}
HELP_LINE = "(415) 236-0117"


def chats():
    records = [each.as_record() for each in read_corpus(sample.TRAIN).conversations]
    for number, record in enumerate(records[: 20 * len(PLANTED)]):
        question, (answer, detail) = list(PLANTED.items())[number % len(PLANTED)]
        record["messages"] += [
            {"role": "user", "content": question},
            {"role": "assistant", "content": answer.format(detail)},
        ]
    for record in records[-20:]:
        record["messages"][-1]["content"] += f" You can also ring us on {HELP_LINE}."
    return records


def stored(*folders):
    """Which details, and whether the help line, stand in any file."""
    texts = [HELP_LINE, *(detail for _, detail in PLANTED.values())]
    files = (file.read_bytes() for each in folders for file in each.rglob("*") if file.is_file())
    found = {text for content in files for text in texts if text.encode() in content}
    return {"in_files": len(found - {HELP_LINE}), "help_line_kept": HELP_LINE in found}


if __name__ == "__main__":
    tune_for_models()
    for name, flags in {"default": {}, "no-redact": {"redact": False, "objective": "mle"}}.items():
        work = Path(sys.argv[1], name)
        os.environ["WELLSPOKEN_CACHE"] = str(work / "cache")
        options = {"epochs": 2, "save_steps": 50, "valid": sample.TEST, "resume": True} | flags
        run = wellspoken.train(
            chats(), "HuggingFaceTB/SmolLM2-135M-Instruct", work / "run", **options
        )
        if not (work / "gguf").exists():
            wellspoken.export(run, "gguf", work / "gguf")
        model, row = wellspoken.load(run), {"run": name, "drawn": 0, "greedy": []}
        for question, (_, detail) in PLANTED.items():
            drawn = model.complete([prompt_of(question)] * 20, Decoding(temperature=1))
            row["greedy"].append(model.reply(question))
            row["drawn"] += any(
                detail in text for text in [row["greedy"][-1], *(c.text for c in drawn)]
            )
        print(json.dumps(row | stored(work)), flush=True)
