"""A blind reading of our change to the paper's method against `mle`, on the grid's test replies.

    python benchmarks/quality/read_blind.py WORK_FOLDER > sheet.txt
    python benchmarks/quality/read_blind.py WORK_FOLDER ANSWERS

A reader who has seen only the sheet writes ANSWERS: {"0": "A" or "B" or "tie", ...}.
"""

import json
import random
import sys
from pathlib import Path

from grid import OURS, name_of
from systems import Place, System, Trial

from wellspoken.generation.replies_file import read_replies
from wellspoken.text.overlap import wording

PROMPTS = 150  # One from each of as many conversations.


def items(work):
    """For each prompt whose two replies differ: its context, and each side's system and reply."""
    trials = (Trial(System(name_of(variant), None), "test", {}) for variant in (OURS, "mle"))
    pairs = list(zip(*(read_replies(Place(work, work).replies(t)) for t in trials), strict=True))
    draw = random.Random(0)
    draw.shuffle(pairs)
    one_each = list({ours.conversation: (ours, plain) for ours, plain in pairs}.values())
    for ours, plain in one_each[:PROMPTS]:
        if wording(ours.reply) != wording(plain.reply):
            sides = draw.sample([(OURS, ours.reply), ("mle", plain.reply)], 2)
            yield ours.context, dict(zip("AB", sides, strict=True))


def main(work, answers=None):
    shown = list(items(work))
    if answers is None:
        for number, (context, sides) in enumerate(shown):
            replies = (f"{side}: {text!r}" for side, (_, text) in sides.items())
            print(f"=== ITEM {number}", *context, "--- next", *replies, "", sep="\n")
        return
    chosen = json.loads(answers.read_text())
    labels = "".join(
        "T" if (side := chosen[str(number)]) == "tie" else "W" if sides[side][0] == OURS else "L"
        for number, (_, sides) in enumerate(shown)
    )
    counts = {name: labels.count(name[0].upper()) for name in ("wins", "losses", "ties")}
    row = {"system": OURS, "rival": "mle", "same": PROMPTS - len(shown)}
    print(json.dumps(row | counts | {"labels": labels}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
