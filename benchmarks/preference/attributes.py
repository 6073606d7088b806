"""Does `attribute-pairs` move each attribute, and is it worth reading? Run it again to go on.

    python benchmarks/preference/attributes.py DATA WORK [--split test] [--pace 0.3] [--only all]

Each system goes on from the plain model that `reading.py train --corpus dailydialog` left in WORK.
The systems of one seed share their samples, to save time. At the end it writes a sheet for a blind
reading, as `reading.py` does, and tallies it once it is read.
"""

import argparse
import json
import shutil
from pathlib import Path

import corpora
import reading

import wellspoken
from wellspoken.cli.process import tune_for_models
from wellspoken.data.conversation import Exchange, spoken
from wellspoken.metrics.attributes.bins import ATTRIBUTES, Scorers
from wellspoken.research.attribute import pairs

SYSTEMS = {"all": list(ATTRIBUTES)} | {name: [name] for name in ATTRIBUTES}
SEEDS, TRAINING_PROMPTS = (0, 1), 200
SCORED, COUNTED = 150, 800  # Prompts. Among few replies, nearly all pairs of words are distinct.
RESULTS = Path(__file__).parents[1] / "results/attribute-pairs.jsonl"


def share_samples(draw=pairs.drafts_and_samples):
    """Until the next call, every run gets the samples of the first."""
    kept = []

    def shared(*arguments):
        kept[:] = kept or draw(*arguments)
        return kept

    pairs.drafts_and_samples = shared


def replies(run, chats):
    decoding = wellspoken.Decoding(max_new_tokens=reading.NEW_TOKENS)
    return [each.reply for each in wellspoken.generate(run, chats, decoding=decoding)]


def trained(chats, plain, out, attributes, seed, pace):
    settings = {"attributes": attributes, "likelihood_share": 0, "prompts": TRAINING_PROMPTS}
    recipe = reading.TUNED["135M", "dailydialog"] | {"settings": settings | {"pace": pace}}
    recipe |= {"objective": "attribute-pairs", "valid": chats["valid"], "seed": seed}
    shutil.rmtree(out, ignore_errors=True)
    return wellspoken.train(chats["train"], str(plain), out, redact=False, **recipe)


def main(data, work, split, pace, only):
    chats, work = corpora.load(data, "dailydialog", COUNTED), work / "135M"
    plain, scorers = work / "dailydialog-mle/model", Scorers.fit(chats["train"])
    contexts = [spoken(chat.turns[:-1]) for chat in chats[split][:SCORED]]
    for seed in SEEDS[: 1 if only else None]:
        share_samples()
        for system in only or ["mle", *SYSTEMS][seed:]:
            name = system if system == "mle" else f"{system}-{seed}-{pace}"
            if (file := work / f"attributes-{split}-{name}.replies").exists():
                continue
            run = plain
            if system != "mle":
                run = trained(chats, plain, work / "pairs", SYSTEMS[system], seed, pace)
            is_counted = split == "test" and system in ("mle", "all") and not seed
            texts = replies(run, chats[split][: COUNTED if is_counted else SCORED])
            file.write_text(json.dumps(texts))
            means = scorers.score(list(map(Exchange, contexts, texts))).mean(0).round(4)
            row = {"split": split, "system": system, "seed": seed, "pace": pace}
            row["replies"] = len(texts)
            row |= dict(zip(scorers.names, means, strict=True)) | reading.counts_of(texts)
            with RESULTS.open("a") as results:
                print(json.dumps(row), file=results)

    reading.sheet(chats, work, "attributes", split, ["mle"], ours := f"all-0-{pace}")
    if (work / f"attributes-{split}-mle.json").exists():
        reading.tally(chats, work, "attributes", split, ["mle"], ours=ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--pace", type=float, default=pairs.AttributePairsSettings().pace)
    parser.add_argument("--only", nargs="+", choices=["mle", *SYSTEMS], help="with the first seed")
    tune_for_models()
    main(**vars(parser.parse_args()))
