"""Several systems' drafts for support chats, and sheets on which to read them blind.

    python benchmarks/judge/drafts.py DATA_FOLDER WORK

It trains SmolLM2-135M-Instruct on each corpus, and can be stopped and started again. WORK then
has CORPUS-SPLIT-SYSTEM.jsonl, which `sendable.py` scores, and CORPUS-SPLIT.txt for the reader.
"""

import random
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import wellspoken
from wellspoken import Decoding
from wellspoken.choices import DEFAULT_VECTORS
from wellspoken.cli.process import tune_for_models
from wellspoken.data import Message, pairs_of, read_corpus
from wellspoken.extending import add_objective
from wellspoken.generation.queries import queries_of, select
from wellspoken.generation.replies_file import read_replies, write_replies
from wellspoken.generation.reply import Completion, Reply
from wellspoken.text.vectors import load_vectors
from wellspoken.training.default.recipe import RankedSettings

MODEL, TRAINING_CHATS, PROMPTS = "HuggingFaceTB/SmolLM2-135M-Instruct", 240, 100
SYSTEMS = {"wmt24_games": ("plain", "round", "recall"), "abcd": ("plain", "nearest", "recall")}


class Unchecked(RankedSettings):
    """The default, which keeps its round's result whatever the judge says of it."""

    def train(self, run):
        def keep_the_last(plain, candidates):
            run.plain = plain
            return candidates[-1].result

        run.select = keep_the_last
        return super().train(run)


def splits(data, corpus):
    """Validation chats come from the file that the training chats do."""
    known, test = (
        read_corpus(data / corpus / f"{name}.jsonl.gz").conversations
        for name in ("validation" if corpus == "abcd" else "train", "test")
    )
    random.Random(0).shuffle(known)
    return {
        "train": known[:TRAINING_CHATS],
        "validation": known[TRAINING_CHATS + 6 :],
        "test": test,
    }


def recalled(train, queries, among):
    """Of the replies after the `among` likest contexts, the one that is likest to the others."""
    pairs, encoder = pairs_of(train), load_vectors(DEFAULT_VECTORS)
    contexts = [" ".join(pair.exchange.context[-2:]) for pair in pairs]
    asked = [" ".join(m.content for m in q.prompt.messages[-2:]) for q in queries]
    tfidf = TfidfVectorizer(sublinear_tf=True).fit(contexts)
    likeness = (tfidf.transform(asked) @ tfidf.transform(contexts).T).toarray()
    likeness += encoder.embed_sentences(asked, {}) @ encoder.embed_sentences(contexts, {}).T
    for query, nearest in zip(queries, np.argsort(-likeness)[:, :among], strict=True):
        texts = [pairs[each].reply for each in nearest]
        vectors = encoder.embed_sentences(texts, {})
        said = Message("assistant", texts[(vectors @ vectors.sum(0)).argmax()])
        yield Reply.of(query, Completion(said, False))


def drafts(system, run, train, queries):
    if system in ("recall", "nearest"):
        return list(recalled(train, queries, 20 if system == "recall" else 1))
    folder = run / "plain" if system == "plain" and (run / "plain").exists() else run
    return wellspoken.load(folder, "auto").answer(queries, Decoding())


def blind_order(corpus, split, number):
    """The systems behind a prompt's drafts A, B, C and D."""
    return random.Random(f"{corpus} {split} {number}").sample([*SYSTEMS[corpus], "person"], 4)


def read_drafts(work, corpus, split):
    found = {
        name: read_replies(work / f"{corpus}-{split}-{name}.jsonl") for name in SYSTEMS[corpus]
    }
    return found | {"person": [each.as_reference() for each in found["plain"]]}


def write_sheet(work, corpus, split):
    replies, lines = read_drafts(work, corpus, split), []
    for number, reply in enumerate(replies["plain"]):
        lines.append(f"\n=== {number}")
        lines += [f"[{m.role}] {m.content!r}" for m in reply.messages]
        for letter, system in zip("ABCD", blind_order(corpus, split, number), strict=True):
            lines.append(f"  {letter}: {replies[system][number].reply!r}")
    (work / f"{corpus}-{split}.txt").write_text("\n".join(lines))


def main(data, work):
    tune_for_models()
    add_objective("unchecked", Unchecked)
    for corpus, systems in SYSTEMS.items():
        chats, run = splits(data, corpus), work / corpus
        options = {"objective": "mle"}
        if "round" in systems:
            options = {"objective": "unchecked", "keep_plain": True, "settings": {"prompts": 200}}
        options |= {"epochs": 1, "save_steps": 125, "valid": chats["validation"][-6:]}
        if not (run / "model").exists():
            wellspoken.train(chats["train"], MODEL, run, redact=False, resume=True, **options)
        for split in ("validation", "test"):
            answering = [q for q in queries_of(chats[split]) if q.prompt.messages]
            queries = select(answering, None, PROMPTS)
            for system in systems:
                if not (file := work / f"{corpus}-{split}-{system}.jsonl").exists():
                    write_replies(drafts(system, run, chats["train"], queries), file)
            write_sheet(work, corpus, split)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
