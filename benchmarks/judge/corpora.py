"""The corpora that the judge is measured on, each as chats to learn from and chats to try."""

import json
import random
from pathlib import Path

from wellspoken.data import Conversation, Message, Pair, read_corpus
from wellspoken.generation.reply import Completion, Query, Reply

RESULTS = Path(__file__).parents[1] / "results"
NAMES = ("dailydialog", "abcd", "multiwoz")

Chats = list[Conversation]


def load(data: Path, name: str, split: str) -> tuple[Chats, Chats]:
    """The chats to learn from, and those of `split`: "validation" or "test"."""
    if name == "dailydialog":
        return tuple(_read(data / name / f"dialogues_{part}.txt") for part in ("train", split))
    # These have no training set here, so the judge learns from most of their validation sets.
    chats = _read(data / name / "validation.jsonl.gz")
    tried = chats[800:] if split == "validation" else _read(data / name / "test.jsonl.gz")
    return chats[:800], tried


def personachat(data: Path) -> Chats:
    return _read(data / "personachat" / "train_partial_self_original_no_cands.txt")


def one_pair_each(chats: Chats, count: int, draw: random.Random) -> list[Pair]:
    """A reply that answers something, from each of `count` chats."""
    answering = ([pair for pair in chat.pairs() if pair.exchange.context] for chat in chats)
    return [
        draw.choice(pairs) for pairs in draw.sample([each for each in answering if each], count)
    ]


def answered(pair: Pair, text: str) -> Reply:
    return Reply.of(Query(pair.prompt, pair.message), Completion(Message("assistant", text)))


def write_rows(name: str, rows: list[dict]) -> None:
    """Print the rows, and keep them as benchmarks/results/judge-NAME.jsonl."""
    text = "".join(json.dumps(row) + "\n" for row in rows)
    (RESULTS / f"judge-{name}.jsonl").write_text(text)
    print(text, end="")


def _read(path: Path) -> Chats:
    return read_corpus(path).conversations
