"""Does the fifth attribute keep a model in character? distilgpt2 learns to reply as Joey.

    python benchmarks/personas/in_character.py WORK_FOLDER

WORK_FOLDER is that of run.py, with the default model of Friends in it. The judge is the TF-IDF SVM,
which training never consults.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

import wellspoken
from wellspoken.data import ReadOptions, read_corpus, write_json_lines
from wellspoken.evaluation import Evaluator
from wellspoken.personas.bags import deal
from wellspoken.personas.snippets import Snippet
from wellspoken.personas.storage import load_model

SPEAKER = "Joey Tribbiani"
SCENES, VALIDATION_SCENES, PROMPTS = 250, 15, 400
RECIPE = {"model": "distilbert/distilgpt2", "epochs": 1, "max_length": 256, "save_steps": 100}
REPORTED = ["dist_2", "chrf", "similarity", "repeats", "length", "commonest"]


def recognised(judge, texts, size):
    """The share of bags of `size` texts that the judge takes for the speaker's."""
    bags = deal((Snippet(text) for text in texts), size)
    hits = np.sum(judge.baseline_scores(bags).argmax(1) == judge.known(SPEAKER))
    test = binomtest(int(hits), len(bags))
    return [test.statistic, *test.proportion_ci(method="wilson")]


def main(work):
    persona, options = work / "models" / "friends-default", ReadOptions(reply_as=SPEAKER)
    train, valid, test = (
        read_corpus(work / "friends" / f"{split}.csv", options).conversations
        for split in ("train", "validation", "test")
    )
    train, valid = train[:: len(train) // SCENES][:SCENES], valid[:VALIDATION_SCENES]
    judge, evaluator = load_model(persona), Evaluator(train)

    def report(name, replies):
        texts, scores = [each.reply for each in replies], evaluator.score(replies).scores()
        judged = {f"recognised_from_{size}": recognised(judge, texts, size) for size in (1, 8)}
        print(
            json.dumps({"system": name, **judged, **{k: scores[k] for k in REPORTED}}), flush=True
        )

    for name, fifth in {"without": {}, "with": {"persona": persona}}.items():
        run = work / "in-character" / name
        wellspoken.train(
            train, out=run, valid=valid, resume=True, objective="wellspoken", **RECIPE, **fifth
        )
        replies = wellspoken.generate(run, test, limit=PROMPTS)
        write_json_lines((reply._asdict() for reply in replies), run.with_suffix(".jsonl"))
        report(name, replies)
    report("script", [reply._replace(reply=reply.reference) for reply in replies])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
