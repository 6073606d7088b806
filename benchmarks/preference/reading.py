"""Do readers prefer the default's replies to those of plain fine-tuning? Every step resumes.

    python benchmarks/preference/reading.py train DATA WORK --corpus abcd
    python benchmarks/preference/reading.py reply DATA WORK --corpus abcd --split test
    python benchmarks/preference/reading.py sheet DATA WORK --corpus abcd --split test
    python benchmarks/preference/reading.py tally DATA WORK --corpus abcd --split test

`sheet` writes WORK/SIZE/CORPUS-SPLIT-RIVAL.txt for each rival, with the sides shuffled. A reader
who has seen nothing else answers in the .json of the same name, for each item's number:
{"0": {"better": "A" or "B" or "tie", "invents": ["A"], "ignores": []}, ...}. `tally` unblinds it.
"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path

import corpora

import wellspoken
from wellspoken import Decoding
from wellspoken.cli.process import tune_for_models
from wellspoken.judges.faults.repeats import is_looping
from wellspoken.text.ngrams import ngrams
from wellspoken.text.overlap import wording
from wellspoken.text.words import words

MODEL, NEW_TOKENS = "HuggingFaceTB/SmolLM2-{}-Instruct", 40
SYSTEMS = {"ranked": ("ranked", 0), "mle": ("mle", 0), "mle-banned": ("mle", 4)}
RIVALS = ("mle", "mle-banned")
READ = 120  # The most prompts on a sheet.

_ONE_EPOCH = {"epochs": 1, "save_steps": 1000}
# Plain fine-tuning's best on `dev`, of two epochs and of one at 5e-5, 1e-4 and 1.7e-4.
TUNED = {
    ("135M", "dailydialog"): _ONE_EPOCH | {"learning_rate": 5e-5},
    ("135M", "friends"): _ONE_EPOCH | {"learning_rate": 5e-5},
    ("135M", "abcd"): {"epochs": 2},
    ("360M", "dailydialog"): _ONE_EPOCH | {"learning_rate": 3e-5},  # Scaled by width, not tuned.
}


def train(chats, work, corpus, _):
    """A run that was interrupted has no time."""
    recipes = {"mle": TUNED[work.name, corpus], "ranked": {"keep_plain": True}}
    model = MODEL.format(work.name)
    for objective, recipe in recipes.items():
        out, started = work / f"{corpus}-{objective}", time.time()
        is_new = not out.exists()
        options = {"objective": objective, "valid": chats["valid"], "resume": True}
        wellspoken.train(chats["train"], model, out, redact=False, **options | recipe)
        if is_new:
            ends = {"plain": (out / "logs/likelihood.jsonl").stat().st_mtime, "all": time.time()}
            seconds = {name: round(end - started) for name, end in ends.items()}
            (work / f"{corpus}-{objective}.seconds").write_text(json.dumps(seconds))


def reply(chats, work, corpus, split):
    for system, (objective, banned) in SYSTEMS.items():
        run, file = work / f"{corpus}-{objective}", work / f"{corpus}-{split}-{system}.replies"
        if (run / "model").exists() and not file.exists():
            decoding = Decoding(max_new_tokens=NEW_TOKENS, no_repeat_ngram=banned)
            written = wellspoken.generate(run, chats[split], decoding=decoding)
            file.write_text(json.dumps([each.reply for each in written]))


def sheet(chats, work, corpus, split, rivals=RIVALS, ours="ranked"):
    for rival in rivals:
        items = []
        for number, sides in enumerate(_shuffled(work, corpus, split, ours, rival)):
            if len({wording(text) for _, text in sides.values()}) > 1:
                context = map(_line, chats[split][number].turns[:-1])
                replies = (f"{side}: {text!r}" for side, (_, text) in sides.items())
                items.append("\n".join([f"=== ITEM {number}", *context, "--- next", *replies]))
        (work / f"{corpus}-{split}-{rival}.txt").write_text("\n\n".join(items))


def tally(chats, work, corpus, split, rivals=RIVALS, size=None, ours="ranked"):
    """Replies with the same words are a tie. They are not shown, so they carry no marks."""
    for rival in rivals:
        labels = json.loads((work / f"{corpus}-{split}-{rival}.json").read_text())
        preferred, marks = [], {"invents": Counter(), "ignores": Counter()}
        for number, sides in enumerate(_shuffled(work, corpus, split, ours, rival)):
            is_same = len({wording(text) for _, text in sides.values()}) == 1
            label = {"better": "tie"} if is_same else labels[str(number)]
            winner = None if label["better"] == "tie" else sides[label["better"]][0]
            preferred.append({ours: "W", rival: "L", None: "T"}[winner])
            for name, counts in marks.items():
                counts.update(sides[side][0] for side in label.get(name, ()))
        texts = {system: _replies(work, corpus, split, system) for system in (ours, rival)}
        texts["people"] = [chat.turns[-1].content for chat in chats[split][:READ]]
        row = {"model": size or work.name, "corpus": corpus, "split": split, "rival": rival}
        if (check := work / f"{corpus}-{ours}/check.json").exists():
            row["kept"] = json.loads(check.read_text())["kept"]
        if (timed := work / f"{corpus}-{ours}.seconds").exists():
            row["seconds"] = json.loads(timed.read_text())
        row |= {name: preferred.count(name[0].upper()) for name in ("wins", "losses", "ties")}
        row |= marks | {"counts": {system: counts_of(each) for system, each in texts.items()}}
        print(json.dumps(row | {"labels": "".join(preferred)}))


def _replies(work, corpus, split, system):
    return json.loads((work / f"{corpus}-{split}-{system}.replies").read_text())[:READ]


def _shuffled(work, corpus, split, ours, rival):
    """For each prompt, the system and the reply on each side."""
    draw, systems = random.Random(f"{corpus} {split} {rival}"), (ours, rival)
    for texts in zip(*(_replies(work, corpus, split, each) for each in systems), strict=True):
        yield dict(zip("AB", draw.sample(list(zip(systems, texts, strict=True)), 2), strict=True))


def _line(message):
    speaker = {"assistant": "YOU", "user": message.name or "OTHER"}.get(message.role, "system log")
    return f"[{speaker}] {message.content}"


def counts_of(texts):
    bigrams = [gram for text in texts for gram in ngrams(words(text), 2)]
    return {
        "loops": sum(map(is_looping, texts)),
        "commonest": max(Counter(map(wording, texts)).values()),
        "dist_2": round(len(set(bigrams)) / len(bigrams), 3),
        "words": round(sum(len(words(text)) for text in texts) / len(texts), 1),
    }


if __name__ == "__main__":
    steps = {step.__name__: step for step in (train, reply, sheet, tally)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=steps)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--corpus", choices=corpora.NAMES, required=True)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--size", choices=["135M", "360M"], default="135M")
    options = parser.parse_args()
    tune_for_models()
    chats = corpora.load(options.data, options.corpus)
    steps[options.step](chats, options.work / options.size, options.corpus, options.split)
