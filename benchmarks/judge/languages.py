"""How often the judge picks the person's reply over another chat's, and over another turn's.

    python benchmarks/judge/languages.py DATA_FOLDER [--split validation] [LANGUAGE...]

A pair of equal quality counts as lost. The other reply never has the same words as the person's.
"""

import argparse
import random
from pathlib import Path

import numpy as np
from corpora import answered, write_rows
from drafts import splits

from wellspoken.cli.process import tune_for_models
from wellspoken.data import pairs_of, read_corpus
from wellspoken.judges.local import LocalJudge
from wellspoken.text.overlap import wording

FILES = {
    "Portuguese": ("wmt24_games/pt_train", "wmt24_games/pt_test"),
    "Korean": ("wmt24_games/ko_train", "wmt24_games/ko_test"),
    "Chinese": ("crosswoz/validation", "crosswoz/test"),
}
TRAINING_CHATS, VALIDATION_CHATS, PROMPTS = 240, 30, 200


def chats_of(data, language):
    if language == "English":
        return splits(data, "wmt24_games")
    known, test = (read_corpus(data / f"{name}.jsonl.gz").conversations for name in FILES[language])
    random.Random(0).shuffle(known)
    train = known[VALIDATION_CHATS:][:TRAINING_CHATS]
    return {"train": train, "validation": known[:VALIDATION_CHATS], "test": test}


def triples(chats, draw):
    """Each prompt with the person's reply, another chat's, and another turn's."""
    pairs = pairs_of(chats)
    for pair in draw.sample(pairs, len(pairs)):
        others = [each for each in pairs if wording(each.reply) != wording(pair.reply)]
        same = [each for each in others if each.conversation is pair.conversation]
        if pair.exchange.context and same:
            foreign = draw.choice(
                [each for each in others if each.conversation is not pair.conversation]
            )
            yield [answered(pair, each.reply) for each in (pair, foreign, draw.choice(same))]


def measure(data, language, split):
    chats = chats_of(data, language)
    asked = [
        each
        for each, _ in zip(triples(chats[split], random.Random(0)), range(PROMPTS), strict=False)
    ]
    readings = LocalJudge(chats["train"]).read([reply for each in asked for reply in each])
    row = {"language": language, "split": split, "training_chats": len(chats["train"])}
    for name, scores in {
        "judge": [each.assessment().quality for each in readings],
        "selector": [each.signals.usual for each in readings],
    }.items():
        own, *others = np.reshape(scores, (-1, 3)).T
        wins = (round(float((own > each).mean()), 3) for each in others)
        row[name] = dict(zip(("another_chat", "another_turn"), wins, strict=True))
    print(row, flush=True)
    return row | {"prompts": len(asked)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", nargs="*", default=[*FILES, "English"])
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    given = parser.parse_args()
    tune_for_models()
    rows = [measure(given.data, language, given.split) for language in given.languages]
    write_rows(f"languages-{given.split}", rows)
