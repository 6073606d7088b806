"""The verdict on ABCD's support chats, beside a blind reading of the same replies.

    PYTHONPATH=RELEASE/src python benchmarks/judge/support_trial.py reply DATA_FOLDER WORK
    PYTHONPATH=RELEASE/src python benchmarks/judge/support_trial.py judge DATA_FOLDER WORK

RELEASE is a checkout of 0980e0f for `reply`, and of df1a8d3 for `judge`, which has only the weights
for small talk. `reply` trains SmolLM2-135M-Instruct on 120 chats, by `mle` and by the margins. Each
answers one prompt from each of 100 validation ("dev") chats and 100 test chats. The labels in
support-reading.json are of those replies, and are model-labelled.
"""

import argparse
import gzip
import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import wellspoken
from wellspoken.data import Conversation, read_corpus, write_json_lines

MODEL, OBJECTIVES = "HuggingFaceTB/SmolLM2-135M-Instruct", ("mle", "wellspoken")
READING = Path(__file__).parents[1] / "results" / "support-reading.json"


def splits(data):
    validation, test = (
        list(
            map(
                json.loads,
                gzip.decompress((data / f"abcd/{name}.jsonl.gz").read_bytes()).splitlines(),
            )
        )
        for name in ("validation", "test")
    )
    return {
        "train": validation[:120],
        "valid": validation[120:126],
        "dev": validation[200:400],
        "test": test,
    }


def prompts(records):
    """Chats that each end at one reply, the only one that counts."""
    draw = random.Random(0)
    for chat in draw.sample(read_corpus(records).conversations, 100):
        end = draw.choice([pair for pair in chat.pairs() if pair.exchange.context]).index
        earlier = (
            replace(turn, context_only=turn.role == "assistant") for turn in chat.turns[:end]
        )
        yield Conversation((*earlier, chat.turns[end]))


def reply(chats, work):
    for objective in OBJECTIVES:
        options = {"objective": objective, "epochs": 1, "save_steps": 1000, "resume": True}
        run = wellspoken.train(
            chats["train"], MODEL, work / objective, valid=chats["valid"], **options
        )
        for split in ("dev", "test"):
            asked = list(prompts(chats[split]))
            lines = [
                said._asdict() | {"messages": chat.as_record()["messages"][:-1]}
                for chat, said in zip(asked, wellspoken.generate(run, asked), strict=True)
            ]
            write_json_lines(lines, work / f"{split}-{objective}.jsonl")


def judge(chats, work):
    from wellspoken.comparison.compare import findings_of
    from wellspoken.comparison.judging import having

    for split, labels in json.loads(READING.read_text())["splits"].items():
        files = [work / f"{split}-{objective}.jsonl" for objective in OBJECTIVES]
        found = findings_of(files, train=chats["train"], report=work / f"{split}.html")
        rows, (old, new) = found.human.rows(unseen=found.unseen), found.systems
        read = [labels["preferred"][row] for row in rows]
        both = Counter(
            ours * theirs for ours, theirs in zip(found.judged.outcomes[new], read, strict=True)
        )
        marks = Counter(
            (bool(flagged), bool(labels[f"{objective}_invents"][row]))
            for objective, name in zip(OBJECTIVES, (old, new), strict=True)
            for row, flagged in zip(
                rows, having("invented", found.judged.assessments[name]), strict=True
            )
        )
        result = {
            "split": split,
            "reader": {"wins": read.count(1), "losses": read.count(-1), "ties": read.count(0)},
            "judge": found.judged.preference(new).as_json(),
            "both_decided": {"agree": both[1], "disagree": both[-1]},
            "invented": {
                "both": marks[True, True],
                "judge_only": marks[True, False],
                "reader_only": marks[False, True],
            },
            "faults": found.as_json()["faults"],
            "verdict": found.verdicts[new]["text"],
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["reply", "judge"])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    {"reply": reply, "judge": judge}[options.step](splits(options.data), options.work)
