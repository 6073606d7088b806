"""A replies file, as a System that has already answered."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from wellspoken.data.conversation import Prompt, spoken
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.replies_file import read_replies
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.generation.systems.base import ServerOptions, System


class StoredReplies(System):
    def __init__(self, location: str | Path, server: ServerOptions | None = None) -> None:
        super().__init__(location)
        self.replies = read_replies(Path(location).expanduser())

    @classmethod
    def handles(cls, location: str) -> bool:
        path = Path(location).expanduser()
        return not path.is_dir() and (path.exists() or location.endswith((".jsonl", ".jsonl.gz")))

    @property
    def has_tool_calls(self) -> bool:
        return any(reply.reference_tool_calls for reply in self.replies)

    def has_prompts_of(self, queries: Sequence[Query]) -> bool:
        """Whether each of its lines answers one of the queries."""
        known = {key for query in queries for key in _keys(query)}
        return all(not known.isdisjoint(_keys(reply.query)) for reply in self.replies)

    def open(self) -> None:
        raise self._cannot_reply()

    def complete(self, prompts: Sequence[Prompt], decoding: Decoding) -> list[Completion]:
        raise self._cannot_reply()

    def answer(self, queries: Sequence[Query], decoding: Decoding) -> list[Reply]:
        """Each query gets the first unused reply to the same prompt, wherever it is in the file."""
        rows: dict[Hashable, deque[int]] = defaultdict(deque)
        for row, reply in enumerate(self.replies):
            for key in set(_keys(reply.query)):
                rows[key].append(row)
        used: set[int] = set()
        answers = []
        for number, query in enumerate(queries, 1):
            candidates = (_next_unused(rows[key], used) for key in _keys(query))
            found = next((row for row in candidates if row is not None), None)
            if found is None:
                raise InputError(
                    f"{self.location} answers another prompt than the others do: it has no reply "
                    f"to prompt {number:,}. Make all replies from the same data, read with the "
                    "same options."
                )
            used.add(found)
            stored = self.replies[found]
            # Files may differ in their system text: that is one of the things to compare.
            if any(message.role == "system" for message in stored.messages):
                query = query._replace(prompt=stored.query.prompt)
            answers.append(stored.to(query))
        return answers

    def _cannot_reply(self) -> InputError:
        return InputError(
            f"{self.location} is a file, not a run, a model or a server, so it cannot answer new "
            "prompts."
        )


def _keys(query: Query) -> Iterator[Hashable]:
    """Ways to know a prompt, from the most exact to the one that older files have."""
    (messages, _), reference, _ = query
    said = reference.content, str([call["function"] for call in reference.tool_calls])
    yield tuple((each.role, each.content) for each in messages if each.role != "system"), said
    yield spoken(messages), said
    yield spoken(each for each in messages if not each.tool_calls), said


def _next_unused(rows: deque[int], used: set[int]) -> int | None:
    while rows and rows[0] in used:
        rows.popleft()
    return rows[0] if rows else None
