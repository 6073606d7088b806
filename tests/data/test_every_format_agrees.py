"""The same conversations, written in each format, read as the same turns."""

import csv
import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from wellspoken.data import read_corpus, write_json_lines

AWKWARD = ["NA", "null", "007", "1.50", "True", '"', "a, b; c", "x | y", "Ana: hi", "{", "[1]", "#"]
LETTERS = st.characters(categories=["L", "M", "N", "P", "S"], exclude_characters="\\=_")
WORDS = st.sampled_from(AWKWARD) | st.text(LETTERS, min_size=1, max_size=6)


def corpora(gaps):
    texts = st.builds(str.join, st.sampled_from(gaps), st.lists(WORDS, min_size=1, max_size=3))
    exchanges = st.lists(st.tuples(texts, texts), min_size=1, max_size=3)
    return st.lists(exchanges, min_size=1, max_size=3)


def turns(chat):
    return [turn for pair in chat for turn in zip(("user", "assistant"), pair, strict=True)]


def texts(chat):
    return [text for pair in chat for text in pair]


def messages(chats):
    return [{"messages": [{"role": r, "content": t} for r, t in turns(chat)]} for chat in chats]


def sharegpt(chats):
    alias = {"user": "human", "assistant": "gpt"}
    return [{"conversations": [{"from": alias[r], "value": t} for r, t in turns(c)]} for c in chats]


def turn_rows(chats):
    return [
        {"conversation_id": number, "speaker": role, "text": text}
        for number, chat in enumerate(chats)
        for role, text in turns(chat)
    ]


def pair_rows(chats):
    return [
        {"conversation_id": number, "prompt": prompt, "completion": reply}
        for number, chat in enumerate(chats)
        for prompt, reply in chat
    ]


def alpaca(chats):
    return [
        {"instruction": chat[-1][0], "input": "", "output": chat[-1][1], "history": chat[:-1]}
        for chat in chats
    ]


def convokit(chats):
    rows = []
    for number, chat in enumerate(chats):
        linked = [
            {"id": index, "reply_to": index - 1 if index else None, "speaker": role, "text": text}
            for index, (role, text) in enumerate(turns(chat))
        ]
        rows += [row | {"conversation_id": number} for row in reversed(linked)]
    return rows


def personachat_hf(chats):
    def entry(said, end):
        return {"history": said[:end], "candidates": ["decoy", said[end]]}

    return [
        {"personality": [], "utterances": [entry(said, end) for end in range(1, len(said), 2)]}
        for said in map(texts, chats)
    ]


def dailydialog_hf(chats):
    return [{"dialog": texts(chat), "act": [1] * 2 * len(chat)} for chat in chats]


def as_jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def as_json(rows):
    return json.dumps(rows, indent=1).encode()


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue().encode("utf-8-sig")


def as_tsv(rows):
    return as_csv(rows, "\t")


def as_parquet(rows):
    saved = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), saved)
    return saved.getvalue()


def as_xlsx(rows):
    book, saved = Workbook(), io.BytesIO()
    for row in [rows[0], *(row.values() for row in rows)]:
        book.active.append(list(row))
    book.save(saved)
    return saved.getvalue()


def dailydialog(chat):
    return "".join(f"{text} __eou__ " for text in texts(chat))


def personachat(chat):
    return "\n".join(f"{n} {prompt}\t{reply}" for n, (prompt, reply) in enumerate(chat, 1))


def parlai(chat):
    lines = (f"text:{prompt}\tlabels:{reply}".replace("|", "__PIPE__") for prompt, reply in chat)
    return "\n".join(lines) + "\tepisode_done:True"


def transcript(chat):
    return "".join(f"{role.title()}: {text}\n" for role, text in turns(chat))


def check(chats, name, content):
    with TemporaryDirectory() as folder:
        path, converted = Path(folder, name), Path(folder, "converted.jsonl")
        path.write_bytes(content)
        read = read_corpus(path).conversations
        assert [[(turn.role, turn.content) for turn in chat.turns] for chat in read] == [
            turns(chat) for chat in chats
        ]
        write_json_lines((chat.as_record() for chat in read), converted)
        assert read_corpus(converted).conversations == read


SEEDED = settings(max_examples=20, derandomize=True, deadline=None, database=None)
NESTED = [messages, sharegpt, alpaca, convokit, personachat_hf, dailydialog_hf]


@pytest.mark.parametrize(
    ("layout", "saved"),
    [(layout, saved) for layout in NESTED for saved in (as_jsonl, as_json, as_parquet)]
    + [
        (layout, saved)
        for layout in (turn_rows, pair_rows)
        for saved in (as_jsonl, as_json, as_parquet, as_csv, as_tsv, as_xlsx)
    ],
)
@SEEDED
@given(chats=corpora([" ", "\n", "\t", "\n\n"]))
def test_records(layout, saved, chats):
    check(chats, saved.__name__.replace("_", "."), saved(layout(chats)))


@pytest.mark.parametrize("layout", [dailydialog, personachat, parlai, transcript])
@SEEDED
@given(chats=corpora([" "]))
def test_text(layout, chats):
    check(chats, "chats.txt", "\n".join(map(layout, chats)).encode())
