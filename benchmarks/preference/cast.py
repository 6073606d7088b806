"""One model for the six leads of Friends: is each in character, and does a reader mind?

    python benchmarks/preference/cast.py train|reply|score|sheet|tally WORK [--split test]

WORK is the folder of benchmarks/personas/run.py, with its model of Friends. The judge is that
model's TF-IDF SVM, which training never consults. `sheet` and `tally` are as in reading.py.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

import cast_corpus
import numpy as np
import reading

import wellspoken
from wellspoken.cli.process import tune_for_models
from wellspoken.personas.data.snippets import Snippet
from wellspoken.personas.storage import load_model
from wellspoken.text.overlap import wording

BAG, BAGS_A_LEAD, RESAMPLES = 8, 25, 200
# The likelihood stage is plain fine-tuning's best on Friends, so the run's plain model is `mle`.
RECIPE = reading.TUNED["135M", "friends"] | {"keep_plain": True, "settings": {"pace": 1.5}}


def train(chats, work, _):
    options = RECIPE | {"valid": chats["valid"], "persona": work / "models/friends", "resume": True}
    model = reading.MODEL.format("135M")
    wellspoken.train(chats["train"], model, work / "cast-ranked", redact=False, **options)


def reply(chats, work, split):
    decoding = wellspoken.Decoding(max_new_tokens=reading.NEW_TOKENS)
    for system, model in {"ranked": "cast-ranked", "mle": "cast-ranked/plain"}.items():
        if not (file := work / f"cast-{split}-{system}.replies").exists():
            written = wellspoken.generate(work / model, chats[split], decoding=decoding)
            file.write_text(json.dumps([each.reply for each in written]))


def score(chats, work, split):
    judge, last = load_model(work / "models/friends"), [chat.turns[-1] for chat in chats[split]]
    speakers, texts = [turn.name for turn in last], {"script": [turn.content for turn in last]}
    for system in ("mle", "ranked"):
        texts[system] = json.loads((work / f"cast-{split}-{system}.replies").read_text())
    for system, own in texts.items():
        said = {lead: [] for lead in cast_corpus.LEADS}
        for speaker, text in zip(speakers, own, strict=True):
            said[speaker].append(Snippet(text))
        draw = random.Random(0)
        by_lead = {lead: _named(judge, lead, each, draw, 1000) for lead, each in said.items()}
        # The bags overlap, so the error comes from resampling the replies.
        again = [
            np.mean([_named(judge, k, draw.choices(v, k=len(v)), draw) for k, v in said.items()])
            for _ in range(RESAMPLES)
        ]
        commonest = max(Counter(map(wording, own)).values()) / len(own)
        row = {"system": system, "split": split, "replies": len(own), "commonest": commonest}
        row |= {"named": np.mean(list(by_lead.values())), "standard_error": np.std(again)}
        print(json.dumps(row | {"by_lead": by_lead}))


def _named(judge, lead, lines, draw, bags=BAGS_A_LEAD):
    chosen = judge.baseline_scores([draw.sample(lines, BAG) for _ in range(bags)]).argmax(1)
    return float(np.mean(chosen == judge.known(lead)))


def sheet(chats, work, split):
    reading.sheet(chats, work, "cast", split, ["mle"])


def tally(chats, work, split):
    reading.tally(chats, work, "cast", split, ["mle"], "135M")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (train, reply, score, sheet, tally)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=steps)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    options = parser.parse_args()
    tune_for_models()
    steps[options.step](cast_corpus.load(options.work / "friends"), options.work, options.split)
