"""One model for the six leads of Friends: is each in character, and does a reader mind?

    python benchmarks/preference/cast.py train|reply|score|sheet|tally WORK [--split test]

WORK is the folder of benchmarks/personas/run.py, with its model of Friends. The judge is a TF-IDF
SVM, which training never consults. `sheet` and `tally` are as in reading.py.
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
from wellspoken.personas.data.bags import Validation
from wellspoken.personas.data.snippets import read_snippets
from wellspoken.personas.training import fit_baseline
from wellspoken.text.overlap import wording

BAG, BAGS_A_LEAD, RESAMPLES = 8, 25, 200
NUMBERS = {lead: number for number, lead in enumerate(cast_corpus.LEADS)}
RARELY_SAID_TWICE = 30  # characters
# The likelihood stage is plain fine-tuning's best on Friends, so the run's plain model is `mle`.
RECIPE = reading.TUNED["135M", "friends"] | {"keep_plain": True, "redact": False, "resume": True}
SYSTEMS = {"mle": "cast-memory/plain", "memory": "cast-memory", "ranked": "cast-ranked"}


def train(chats, work, _):
    voiced = {"persona": work / "models/friends", "settings": {"pace": 1.5}}
    for system, options in {"memory": {"memory": True}, "ranked": voiced}.items():
        model, out = reading.MODEL.format("135M"), work / SYSTEMS[system]
        wellspoken.train(chats["train"], model, out, valid=chats["valid"], **RECIPE | options)


def reply(chats, work, split):
    decoding = wellspoken.Decoding(max_new_tokens=reading.NEW_TOKENS)
    for system, model in SYSTEMS.items():
        if not (file := work / f"cast-{split}-{system}.replies").exists():
            written = wellspoken.generate(work / model, chats[split], decoding=decoding)
            file.write_text(json.dumps([each.reply for each in written]))


def fit_judge(chats, work):
    """Without the scenes that the chat model trains on, or it would know the lines it recalls."""
    said = {turn.content for chat in chats["train"] for turn in chat.turns}
    train, valid = (
        [s for s in read_snippets(work / f"friends/{split}.csv") if s.speaker in NUMBERS]
        for split in ("train", "validation")
    )
    heard = {s.conversation for s in train if s.own in said and len(s.own) > RARELY_SAID_TWICE}
    unheard = [snippet for snippet in train if snippet.conversation not in heard]
    return fit_baseline(unheard, Validation(valid, NUMBERS, BAG), len(NUMBERS), BAG)


def score(chats, work, split):
    judge, last = fit_judge(chats, work), [chat.turns[-1] for chat in chats[split]]
    speakers, texts = [turn.name for turn in last], {"script": [turn.content for turn in last]}
    for system in SYSTEMS:
        texts[system] = json.loads((work / f"cast-{split}-{system}.replies").read_text())
    for system, own in texts.items():
        said = {lead: [] for lead in cast_corpus.LEADS}
        for speaker, text in zip(speakers, own, strict=True):
            said[speaker].append(text)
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
    chosen = judge.scores("\n".join(draw.sample(lines, BAG)) for _ in range(bags)).argmax(1)
    return float(np.mean(chosen == NUMBERS[lead]))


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
