"""The result of `inspect`, laid out for a terminal."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from wellspoken.cli.tables import literal, new_table

_LONGEST_CELL = 200


def inspection_tables(found: dict[str, Any]) -> Iterator[RenderableType]:
    yield _contents(found)
    yield from map(literal, found["remarks"])
    if personal := found["personal"]:
        yield _counts("Personal details, which --redact swaps", {}, personal)
    yield _attributes(found)
    yield _blandest(found["blandest"])
    if found["commonest"]:
        yield _commonest(found["commonest"], found["replies"])
    for split, other in found["overlap"].items():
        yield _overlap(split, other)
        yield from map(literal, other["remarks"])
    if found["tokens"]:
        yield from _tokens(found["tokens"])


def _contents(found: dict[str, Any]) -> Table:
    duplicates = found["duplicates"]
    rows = {
        "Conversations": f"{found['conversations']:,}",
        "Turns": f"{found['turns']:,}",
        "Replies": f"{found['replies']:,}",
        "Copies of an earlier conversation": _share(
            duplicates["conversations"], found["conversations"]
        ),
        "Copies of an earlier pair": _share(duplicates["pairs"], found["replies"]),
    }
    return _counts(f"Read as {found['format']}", rows, found["notes"])


def _attributes(found: dict[str, Any]) -> Table:
    title = "Replies"
    if found["scored_replies"] < found["replies"]:
        title += f" (attributes of {found['scored_replies']:,} drawn at random)"
    table = new_table(title, headers=["", "Mean", "Least", "10%", "Median", "90%", "Most"])
    table.add_row("Length in words", *(f"{n:,.1f}" for n in found["reply_words"].values()))
    for name, spread in found["attributes"].items():
        table.add_row(name.capitalize(), *(f"{value:.2f}" for value in spread.values()))
    return table


def _blandest(examples: list[dict[str, Any]]) -> Table:
    table = new_table("Blandest replies", texts=2, headers=["After", "Reply"])
    for example in examples:
        table.add_row(_cell(example["last_turn"]), _cell(example["reply"]))
    return table


def _commonest(examples: list[dict[str, Any]], replies: int) -> Table:
    table = new_table("Commonest replies", headers=["Reply", "Count"])
    for example in examples:
        table.add_row(_cell(example["reply"]), _share(example["count"], replies))
    return table


def _overlap(split: str, other: dict[str, Any]) -> Table:
    rows = {
        "Conversations": f"{other['conversations']:,}",
        "Replies": f"{other['replies']:,}",
        "Conversations also in training": _share(
            other["seen_conversations"], other["conversations"]
        ),
        "Pairs also in training": _share(other["seen_pairs"], other["replies"]),
    }
    return _counts(f"The {split} data", rows, other["notes"])


def _tokens(tokens: dict[str, Any]) -> Iterator[RenderableType]:
    rows = {"Tokens": f"{tokens['total']:,}", "Trained": _share(tokens["trained"], tokens["total"])}
    yield _counts(f"With {tokens['model']}", rows, tokens["notes"])
    for number, spans in enumerate(tokens["examples"], 1):
        yield Text(f"Example {number}, with the trained tokens in ⟦brackets⟧", "bold")
        # Brackets as well as colour, so that the marks survive a pipe.
        yield Text.assemble(
            *(
                literal(f"⟦{span['text']}⟧", "green") if span["trained"] else literal(span["text"])
                for span in spans
            ),
            "\n",
        )


def _counts(title: str, rows: dict[str, str], notes: dict[str, int]) -> Table:
    table = new_table(title, headers=["", "Count"])
    for label, value in rows.items():
        table.add_row(label, value)
    for cause, count in notes.items():
        table.add_row(literal(cause[:1].upper() + cause[1:]), f"{count:,}")
    return table


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})"


def _cell(text: str) -> Text:
    return literal(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}...")
