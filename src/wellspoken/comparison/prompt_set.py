"""The prompts that several systems all answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wellspoken.data import Conversation, ReadOptions, Source, read_corpus
from wellspoken.data.system_text import read_system_text, with_system_text
from wellspoken.errors import InputError
from wellspoken.generation.options import Decoding
from wellspoken.generation.queries import (
    check_selection,
    queries_of,
    select,
    with_system,
)
from wellspoken.generation.redaction import redacted
from wellspoken.generation.reply import Completion, Query, Reply
from wellspoken.generation.systems import Location, ServerOptions, System, find_system, kind_of
from wellspoken.generation.systems.model import ChatModel
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.terminal import note


@dataclass(frozen=True)
class PromptSet:
    systems: list[System]
    queries: list[Query]
    conversations: list[Conversation]  # Those that the queries are from; none for a replies file.

    def replies(self, decoding: Decoding | None = None) -> list[list[Reply]]:
        """Each system's replies. Files go first, so a wrong one is refused before long work."""
        made: dict[System, list[Reply]] = {}
        for system in sorted(self.systems, key=lambda each: not isinstance(each, StoredReplies)):
            if system not in made:
                if not isinstance(system, StoredReplies):
                    note(f"Replying with {system.location}.")
                made[system] = system.answer(self.queries, decoding or Decoding())
        return [made[system] for system in self.systems]

    def finish(self) -> None:
        """Call this once the replies have been put to use."""
        for system in self.systems:
            system.finish()


def gather_prompts(
    locations: Sequence[Location],
    data: Source | None,
    limit: int | None,
    sample: int | None,
    system: str | Path | None,
    read_options: ReadOptions | None,
    server: ServerOptions | None,
) -> PromptSet:
    """The prompts of `data`, or else those of the first replies file among `locations`."""
    check_selection(limit, sample)
    text = read_system_text(system)
    if data is None:
        _check_all_are_files(locations)
    found = {location: find_system(location, server) for location in dict.fromkeys(locations)}
    files = [each for each in found.values() if isinstance(each, StoredReplies)]
    conversations: list[Conversation] = []
    options = read_options or ReadOptions()
    if data is None:
        queries = [with_system(reply.query, text) for reply in _fullest(files).replies]
    else:
        corpus = read_corpus(data, read_options, "test")
        corpus.announce()
        conversations = with_system_text(corpus.conversations, text)
        queries = queries_of(conversations)
        options = options.over({"keep": corpus.public})
        # A file's lines are found by their prompts, which it may hold as they were.
        if options.redact and files and not files[0].has_prompts_of(queries):
            raw = read_corpus(data, ReadOptions(redact=False).over(options.stated()), "test")
            queries = queries_of(with_system_text(raw.conversations, text))
    queries = _without_calls_that_a_file_lacks(queries, files)
    chosen = select(queries, limit, sample)
    for file in files:
        if len(file.replies) < len(chosen) or (
            not (limit or sample) and len(file.replies) > len(chosen)
        ):
            raise InputError(
                f"{file.location} has {len(file.replies):,} replies, for {len(queries):,} prompts. "
                "Make it from the same data, repeat the --sample that made it, or add --limit "
                f"{min(len(file.replies), len(queries))}."
            )
    if options.redact and files:
        chosen = _redact(chosen, files, options)
    return PromptSet([found[location] for location in locations], chosen, conversations)


def _redact(
    queries: Sequence[Query], files: Sequence[StoredReplies], options: ReadOptions
) -> list[Query]:
    """Swap the details in the files' replies, and return the queries that those now answer."""
    asked = [Reply.of(query, Completion(query.reference)) for query in queries]
    groups = list(zip(asked, *(file.answer(queries, Decoding()) for file in files), strict=True))
    asked, *columns = map(list, zip(*redacted(groups, options), strict=True))
    for file, replies in zip(files, columns, strict=True):
        file.replies = replies
    return [each.query for each in asked]


def _check_all_are_files(locations: Sequence[Location]) -> None:
    for location in locations:
        kind = type(location) if isinstance(location, System) else kind_of(location)
        if kind is StoredReplies:
            continue
        if kind is ChatModel and not isinstance(location, System) and not Path(location).exists():
            raise InputError(
                f"{location}: no such file or folder. Check the name. If it is a model's, it needs "
                "prompts to answer: add --data."
            )
        name = find_system(location).location
        raise InputError(f"{name} needs prompts to answer. Add --data.")


def _fullest(files: Sequence[StoredReplies]) -> StoredReplies:
    """The first, unless one as long has more of the prompts: bare texts lack the tools' results."""
    alike = (file for file in files if len(file.replies) == len(files[0].replies))
    return max(
        alike, key=lambda file: sum(m.role == "tool" for r in file.replies for m in r.messages)
    )


def _without_calls_that_a_file_lacks(
    queries: list[Query], files: Sequence[StoredReplies]
) -> list[Query]:
    """A file of bare texts has no line where the person called a tool."""
    plain = [query for query in queries if not query.reference.tool_calls]
    for file in files:
        if len(plain) < len(queries) and not file.has_tool_calls:
            left_out = len(queries) - len(plain)
            note(f"Prompts that need a tool, left out as {file.location} has none: {left_out:,}")
            return plain
    return queries
