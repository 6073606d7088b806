"""`split`: whole conversations into training, validation and test files."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from wellspoken.atomic import atomic_write
from wellspoken.data.conversation import Conversation
from wellspoken.data.corpus import Source, read_corpus
from wellspoken.data.duplicates import near_duplicates
from wellspoken.data.json_files import write_json_lines
from wellspoken.data.options import ReadOptions
from wellspoken.data.outputs import check_apart, check_new_folder, check_outside
from wellspoken.errors import InputError, unknown
from wellspoken.terminal import note

Order = Literal["random", "time"]


def split(
    data: Source,
    out: str | Path,
    *,
    valid: float = 0.1,
    test: float = 0.1,
    by: Order = "random",
    seed: int = 0,
    swaps: str | Path | None = None,
    read_options: ReadOptions | None = None,
) -> dict[str, int]:
    """Write the splits into the new folder `out`, and return how many conversations each has.

    `valid` and `test` are shares. By time, the latest are for testing.
    """
    out = Path(out).expanduser()
    if by not in get_args(Order):
        raise unknown("order", by, get_args(Order))
    if not (valid >= 0 and test >= 0 and valid + test < 1):
        raise InputError("--valid and --test are shares, such as 0.1, that add up to less than 1.")
    check_new_folder(out)
    check_apart(out / "train.jsonl", data)
    check_outside(swaps, out)
    corpus = read_corpus(data, read_options, swaps=swaps)
    corpus.announce()
    chats = corpus.conversations
    groups, places = _ordered_groups(chats, by, seed), {}
    shares = {name: share for name, share in (("test", test), ("validation", valid)) if share}
    if len(groups) <= len(shares):
        raise InputError(
            f"{corpus.source} has too few different conversations to split: {len(groups)}."
        )
    for later, (name, share) in zip(range(len(shares), 0, -1), shares.items(), strict=True):
        places[name] = groups.pop()
        while len(groups) > later and len(places[name]) < round(share * len(chats)):
            places[name] += groups.pop()
    places["train"] = [place for group in groups for place in group]
    with atomic_write(out, parents=True) as draft:
        draft.mkdir()
        for name, own in places.items():
            write_json_lines((chats[n].as_record() for n in sorted(own)), draft / f"{name}.jsonl")
    return {name: len(own) for name, own in reversed(places.items())}


def _ordered_groups(chats: Sequence[Conversation], by: Order, seed: int) -> list[list[int]]:
    """The places of conversations that must stay together. Those for training come first."""
    members: dict[int, list[int]] = {}
    for place, group in enumerate(near_duplicates(chats).tolist()):
        members.setdefault(group, []).append(place)
    groups = list(members.values())
    if copies := len(chats) - len(groups):
        note(
            f"  Near-duplicates, kept on the side of the conversation that they repeat: {copies:,}"
        )
    if by == "random":
        random.Random(seed).shuffle(groups)
        # A stock exchange that is said everywhere would fill a test set by itself.
        return sorted(groups, key=lambda group: len(group) <= max(len(chats) // 50, 2))
    if undated := sum(each.started is None for each in chats):
        raise InputError(
            f"Conversations without a time: {undated:,} of {len(chats):,}. Split the app's own "
            "export, add an ISO `timestamp` to each record or row, or leave out --by time."
        )
    return sorted(groups, key=lambda group: min(chats[place].started or 0 for place in group))
