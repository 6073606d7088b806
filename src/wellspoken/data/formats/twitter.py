"""Customer Support on Twitter: a tweet a row, with the id of the one that it answers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from html import unescape

from wellspoken.data.apps.times import seconds
from wellspoken.data.conversation import Conversation, Message
from wellspoken.data.formats.marks import is_left_out
from wellspoken.data.formats.threads import Link, branches, with_context, without
from wellspoken.data.formats.verdicts import is_context_only, truth
from wellspoken.data.reading import Reading, Record, RecordFormat, excerpt

_COLUMNS = {"tweet_id", "author_id", "inbound", "text", "in_response_to_tweet_id"}
_ADDRESSEES = re.compile(r"\A\.?(?:@\w+\s+)*(?:@\w+\Z)?")


def _read(records: Iterator[Record], reading: Reading) -> Iterator[Conversation]:
    links, turns, times = {}, {}, {}
    marked = set()
    for record in records:
        # pandas writes ids as 2.0 in a column that has gaps.
        own, parent = (
            reading.text(record, name).strip().removesuffix(".0")
            for name in ("tweet_id", "in_response_to_tweet_id")
        )
        if (inbound := truth(record.fields["inbound"])) is None:
            value = excerpt(record.fields["inbound"])
            raise reading.error(record.place, f"'inbound' is {value}. Make it True or False.")
        text = unescape(_ADDRESSEES.sub("", reading.text(record, "text").strip()))
        author = reading.text(record, "author_id").strip()
        if is_left_out(record, "records", reading):
            marked.add(own)
        masked = is_context_only(record, reading)
        turns[own] = Message("user" if inbound else "assistant", text, author, context_only=masked)
        links[own], times[own] = Link(parent, record.place), reading.text(record, "created_at")
    for path, shared in branches(without(links, marked), reading):
        whole = Conversation(tuple(map(turns.__getitem__, path)), started=_time(times[path[0]]))
        yield with_context(whole, shared)


def _time(text: str) -> float | None:
    with suppress(ValueError):
        return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y").timestamp()
    return seconds(text)


TWITTER = RecordFormat("twitter-support", lambda fields, _: fields.keys() >= _COLUMNS, _read)
