"""Compare what wellspoken reads from public corpora with counts taken straight from the files.

    python benchmarks/data/corpus_counts.py DATA_FOLDER

DATA_FOLDER holds the folders dailydialog/, personachat/ and formats/. The counting here shares
no code with the readers. Exits 1 if any count differs.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from wellspoken.data import has_split, pairs_of, read_corpus
from wellspoken.data.splits import SPLITS

Counts = tuple[int, int]  # Conversations, replies.


def count_dailydialog(text: str) -> Counts:
    conversations = len(re.findall(r"__eou__\s*$", text, re.MULTILINE))
    return conversations, text.count("__eou__") - conversations


def count_personachat(text: str) -> Counts:
    lines = text.split("\n")
    return sum(line.startswith("1 ") for line in lines), sum("\t" in line for line in lines)


def count_parlai(text: str) -> Counts:
    return text.count("\tepisode_done:True"), text.count("\tlabels:")


def count_openai(text: str) -> Counts:
    chats = [json.loads(line)["messages"] for line in text.split("\n") if line]
    messages = [message for chat in chats for message in chat]
    return len(chats), sum(m["role"] == "assistant" and bool(m["content"]) for m in messages)


def count_sharegpt(text: str) -> Counts:
    return text.count('"conversations":'), text.count('"from": "gpt"')


def count_personachat_hf(text: str) -> Counts:
    return text.count('"personality":'), text.count('"history":')


COUNTERS = {
    "dailydialog/*": count_dailydialog,
    "personachat/*": count_personachat,
    "formats/parlai*": count_parlai,
    "formats/openai*": count_openai,
    "formats/sharegpt*": count_sharegpt,
    "formats/personachat_hf*": count_personachat_hf,
}


def counted(path: Path) -> Counts:
    for pattern, count in COUNTERS.items():
        if path.match(pattern):
            return count(path.read_text(encoding="utf-8"))
    sys.exit(f"No independent count for {path}. Add one to COUNTERS.")


def read(path: Path) -> tuple[str, Counts]:
    splits = [split for split in SPLITS if has_split(path, split)] or ["train"]
    corpora = [read_corpus(path, split=split) for split in splits]
    conversations = [conversation for corpus in corpora for conversation in corpus.conversations]
    return corpora[0].format, (len(conversations), len(pairs_of(conversations)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    folder = parser.parse_args().data_folder
    names = ("dailydialog", "personachat", "formats")
    paths = [path for name in names for path in sorted(folder.glob(f"{name}/*"))]
    if not paths:
        parser.error(f"{folder} has no files under {', '.join(names)}")

    print("| File | Format | Conversations | Replies | Independent count |")
    print("|---|---|--:|--:|---|")
    all_agree = True
    for path in paths:
        (format, found), expected = read(path), counted(path)
        all_agree &= found == expected
        verdict = "same" if found == expected else f"DIFFERS: {expected}"
        print(
            f"| {path.relative_to(folder)} | {format} | {found[0]:,} | {found[1]:,} | {verdict} |"
        )
    sys.exit(0 if all_agree else 1)


if __name__ == "__main__":
    main()
