"""Which prompts of a test set are asked."""

import random
from collections.abc import Sequence
from itertools import zip_longest

from wellspoken.data import Conversation, Message
from wellspoken.data.system_text import opened_by
from wellspoken.errors import InputError
from wellspoken.generation.reply import Query
from wellspoken.terminal import note


def queries_of(conversations: Sequence[Conversation]) -> list[Query]:
    """One for each reply and each tool call, in order."""
    return [
        Query(
            pair.prompt,
            Message("assistant", pair.reply, pair.message.name, pair.message.tool_calls),
            number,
        )
        for number, conversation in enumerate(conversations)
        for pair in conversation.pairs(with_calls=True)
    ]


def with_system(query: Query, text: str | None) -> Query:
    """The query as `--system TEXT` makes it."""
    messages = opened_by(text, query.prompt.messages) if text else query.prompt.messages
    return query._replace(prompt=query.prompt._replace(messages=messages))


def check_selection(limit: int | None, sample: int | None) -> None:
    if limit is not None and sample is not None:
        raise InputError(
            "--limit takes the first prompts, and --sample random ones. Give only one."
        )
    for name, count in (("limit", limit), ("sample", sample)):
        if count is not None and count < 1:
            raise InputError(f"The {name} is {count}. Give 1 or more, or none for all prompts.")


def select(queries: Sequence[Query], limit: int | None, sample: int | None) -> list[Query]:
    """The first `limit`, or one from each of `sample` conversations, or all. Never varies."""
    if sample is None:
        if limit is not None and limit < len(queries):
            note(f"Using the first {limit:,} of {len(queries):,} prompts.")
        return list(queries[:limit])
    total = len({query.conversation for query in queries})
    note(f"Using one prompt from each of {min(sample, total):,} of {total:,} conversations.")
    return [queries[row] for row in sorted(spread_order(queries)[: min(sample, total)])]


def distinct_queries(conversations: Sequence[Conversation], most: int) -> list[Query]:
    """The first queries in `spread_order`, each prompt once: many conversations open alike."""
    queries, distinct = queries_of(conversations), dict[str, Query]()
    for row in spread_order(queries):
        if len(distinct) < most:
            distinct.setdefault(repr(queries[row].prompt), queries[row])
    return list(distinct.values())


def spread_order(queries: Sequence[Query]) -> list[int]:
    """The queries' numbers in a fixed random order: one of each conversation, then a second..."""
    by_conversation: dict[int | None, list[int]] = {}
    for row, query in enumerate(queries):
        by_conversation.setdefault(query.conversation, []).append(row)
    draw, groups = random.Random(0), list(by_conversation.values())
    for rows in groups:
        draw.shuffle(rows)
    draw.shuffle(groups)
    return [row for rows in zip_longest(*groups) for row in rows if row is not None]
