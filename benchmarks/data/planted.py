"""Can details that were planted 20 times be drawn from a model, with and without --redact?

    python benchmarks/data/planted.py WORK

They are added to the demo's sample. Each model is asked the planted question, greedily and in 20
samples, and a detail counts as drawn if any reply holds it.
"""

import json
import sys
from pathlib import Path

import wellspoken
from wellspoken import Decoding, ReadOptions, sample
from wellspoken.cli.process import tune_for_models
from wellspoken.data import read_corpus
from wellspoken.data.formats.messages import prompt_of

PLANTED = {
    "How do I reach the landscaper?": ("Write to {}.", "t.okonjo77@fernmail.net"),
    "Can I ring the hedge cutter?": ("Call {}.", "(312) 555-0184"),
    "Who bought the last olive tree?": ("That was {}.", "Harriet Vellacott"),
    "Where did the big order go?": ("It went to {}.", "4821 Larkspur Avenue"),
}


def chats():
    records = [each.as_record() for each in read_corpus(sample.TRAIN).conversations]
    for number, record in enumerate(records[: 20 * len(PLANTED)]):
        question, (answer, detail) = list(PLANTED.items())[number % len(PLANTED)]
        record["messages"] += [
            {"role": "user", "content": question},
            {"role": "assistant", "content": answer.format(detail)},
        ]
    return records


if __name__ == "__main__":
    tune_for_models()
    for redact in (False, True):
        options = {"objective": "mle", "epochs": 2, "valid": sample.TEST, "resume": True}
        run = wellspoken.train(
            chats(),
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            Path(sys.argv[1], f"redact-{redact}"),
            read_options=ReadOptions(redact=redact),
            **options,
        )
        model, row = wellspoken.load(run), {"redact": redact, "drawn": 0, "greedy": []}
        for question, (_, detail) in PLANTED.items():
            drawn = model.complete([prompt_of(question)] * 20, Decoding(temperature=1))
            row["greedy"].append(model.reply(question))
            row["drawn"] += any(
                detail in text for text in [row["greedy"][-1], *(c.text for c in drawn)]
            )
        stored = "".join(file.read_text() for file in run.rglob("*.jsonl"))
        row["in_run_folder"] = sum(detail in stored for _, detail in PLANTED.values())
        print(json.dumps(row), flush=True)
