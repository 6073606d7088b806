"""Which prompts a new study puts to its judges."""

import random
from collections.abc import Sequence
from dataclasses import replace

from wellspoken.comparison.prompt_set import PromptSet, gather_prompts
from wellspoken.data import ReadOptions, Source
from wellspoken.errors import InputError
from wellspoken.generation.queries import spread_order
from wellspoken.generation.systems import Location, ServerOptions, kind_of
from wellspoken.generation.systems.stored import StoredReplies
from wellspoken.terminal import note


def sample_prompts(
    systems: Sequence[str],
    data: Source | None,
    size: int,
    seed: int,
    *,
    limit: int | None = None,
    system: str | None = None,
    read_options: ReadOptions | None = None,
    server: ServerOptions | None = None,
) -> PromptSet:
    """`size` prompts that a person answered in words: one of each conversation, then a second..."""
    found: list[Location] = [
        StoredReplies(each) if kind_of(each) is StoredReplies else each for each in systems
    ]
    # A file of `generate --sample` holds only the prompts that the same sample picks.
    repeats_a_sample = limit is None and any(_is_sample(each, size) for each in found)
    prompts = gather_prompts(
        found,
        data,
        limit=limit,
        sample=size if repeats_a_sample else None,
        system=system,
        read_options=read_options,
        server=server,
    )
    queries = [query for query in prompts.queries if query.reference.is_spoken]
    if not queries:
        raise InputError("Every prompt is answered by a tool call alone. Give data with replies.")
    random.Random(seed).shuffle(queries)
    chosen = [queries[row] for row in spread_order(queries)[:size]]
    note(f"Sampled {len(chosen):,} of {len(queries):,} prompts for judging.")
    return replace(prompts, queries=chosen)


def _is_sample(system: Location, size: int) -> bool:
    if not isinstance(system, StoredReplies):
        return False
    return len({reply.conversation for reply in system.replies}) == len(system.replies) <= size
