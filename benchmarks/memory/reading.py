"""The support corpora, sheets on which to read drafts blind, and the marks that a reader gave.

    python benchmarks/memory/reading.py SHEET...    record the marks that lie beside each sheet

A mark is stored under a checksum of its prompt and its draft, so the results hold no corpus text.
"""

import json
import random
import re
import sys
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

from wellspoken import sample
from wellspoken.data import Message, Prompt, read_corpus
from wellspoken.data.placeholders import blanked
from wellspoken.generation.queries import queries_of, spread_order
from wellspoken.generation.reply import Query

RESULTS = Path(__file__).parents[1] / "results"
CORPORA = ("wmt24_games", "abcd")
TRAINING_CHATS, RUN_VALIDATION = 500, 40
# Where each set of test prompts starts. Once a set's drafts have guided a change, it is used up.
FIRST_PROMPT = {"tuning": 0, "test": 120, "retest": 240}
READINGS = RESULTS / "memory-marks.jsonl"
_FACTS = Path(__file__).with_name("facts")
QUESTIONS = {"tuning": _FACTS / "validation.jsonl", "test": _FACTS / "test.jsonl"}
MARKS = {"s": "send", "e": "edit", "w": "wrong"}


def splits(data, corpus):
    """`validation` is what a run decides on, and `tuning` what the signals' weights were fitted on.

    Every system gets the anonymiser's placeholders as plain blanks.
    """
    known, test = (
        read_corpus(data / corpus / f"{name}.jsonl.gz").conversations
        for name in ("validation" if corpus == "abcd" else "train", "test")
    )
    if corpus == "wmt24_games":
        known, test = ([with_blanks(chat) for chat in chats] for chats in (known, test))
    random.Random(0).shuffle(known)
    end = TRAINING_CHATS + RUN_VALIDATION
    parts = known[:TRAINING_CHATS], known[TRAINING_CHATS:end], known[end:], test
    return dict(zip(("train", "validation", "tuning", "test"), parts, strict=True))


def with_blanks(chat):
    return replace(chat, turns=tuple(replace(m, content=blanked(m.content)) for m in chat.turns))


def prompts_of(data, corpus, split, count):
    """One from each chat, and then a second; and for each, the source that the reader gets."""
    if corpus == "shop":
        asked = [Message("user", row["question"]) for row in read_rows(QUESTIONS[split])]
        queries = [Query(Prompt((each,)), Message("assistant", "")) for each in asked]
        documents = "\n".join(file.read_text() for file in sorted(sample.DOCUMENTS.iterdir()))
        return queries, [documents] + ["As for prompt 0."] * (len(queries) - 1)
    chats = splits(data, corpus)[split.removeprefix("re")]
    queries = [query for query in queries_of(chats) if query.prompt.messages]
    order = spread_order(queries)[FIRST_PROMPT[split] :]
    queries = [queries[row] for row in order[:count]]
    return queries, [procedure(data, chats[query.conversation]) for query in queries]


def procedure(data, chat):
    """The document that an ABCD chat's agent followed."""
    if subflow := chat.fields.get("subflow"):
        names = json.loads((data / "abcd/document_of_subflow.json").read_text())
        name = names.get(f"{chat.fields['flow']}/{subflow}")
        return name and (data / "abcd/documents" / name).read_text()
    return None


def key(query, text=""):
    said = [message.content for message in query.prompt.messages]
    return blake2b(json.dumps([said, text]).encode(), digest_size=6).hexdigest()


def write_sheet(file, items):
    """`items` are (query, a source or None, drafts). The key goes in a file beside the sheet."""
    lines, keys = [], []
    for number, (query, source, drafts) in enumerate(items):
        distinct = sorted(set(drafts))
        random.Random(key(query)).shuffle(distinct)
        lines += [f"\n=== {number}", *([f"SOURCE: {source!r}"] if source else [])]
        lines += [f"[{each.role}] {each.content!r}" for each in query.prompt.messages]
        lines += [f"  {chr(65 + place)}: {text!r}" for place, text in enumerate(distinct)]
        keys.append([key(query), *(key(query, text) for text in distinct)])
    file.write_text("\n".join(lines))
    file.with_suffix(".key").write_text(json.dumps(keys))


def record_marks(sheet, results=READINGS):
    """Add the reader's lines beside `sheet`, such as `12 problem A=s B=w`, to the results."""
    keys, rows = json.loads(sheet.with_suffix(".key").read_text()), []
    for line in filter(str.strip, sheet.with_suffix(".marks").read_text().splitlines()):
        number, turn, *_ = line.split()
        prompt, *drafts = keys[int(number)]
        given = dict(re.findall(r"([A-Z])=([sew])", line))
        marks = {each: MARKS[given[chr(65 + place)]] for place, each in enumerate(drafts)}
        rows.append({"sheet": sheet.stem, "prompt": prompt, "turn": turn, "marks": marks})
    assert len(rows) == len(keys), f"{sheet} has {len(keys)} prompts, and {len(rows)} are marked"
    others = [row for row in read_rows(results) if row["sheet"] != sheet.stem]
    write_rows(results, others + rows)


def marks():
    """Where two readers marked the same draft, the first one's mark."""
    return {key: mark for row in read_rows(READINGS)[::-1] for key, mark in row["marks"].items()}


def read_rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def write_rows(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    for sheet in sys.argv[1:]:
        record_marks(Path(sheet))
